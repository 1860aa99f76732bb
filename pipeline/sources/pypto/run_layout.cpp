#include "pipeline/sources/pypto/run_layout.h"

#include <algorithm>
#include <climits>
#include <filesystem>

#include "formats/io/directory.h"
#include "formats/io/folder_walk.h"
#include "formats/pypto/index_file.h"
#include "formats/pypto/profile.h"
#include "formats/pypto/program.h"
#include "formats/pypto/task_graph.h"
#include "formats/tensor_files/msprobe_dump.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kDumpFolderPrefix = "dump_tensor";
constexpr std::string_view kDevicePrefix = "device_";
constexpr int kDeepestRunBelowRoot = 2;

std::optional<int64_t> DeviceOfFolder(std::string_view name) {
  if (!name.starts_with(kDevicePrefix)) return std::nullopt;
  return ParseInteger(name.substr(kDevicePrefix.size()));
}

void AddDeviceFolders(const std::string& dump_root, std::vector<DumpFolder>& folders) {
  const size_t before = folders.size();
  for (const std::string& name : SubfolderNames(dump_root)) {
    if (name.starts_with(kDevicePrefix)) folders.push_back({JoinPath(dump_root, name), DeviceOfFolder(name)});
  }
  // It may hold the dumps itself, or be unreadable, which listing it will report.
  if (folders.size() == before && PathExists(dump_root)) folders.push_back({dump_root, std::nullopt});
}

// Of output_<date>_<time>_<microseconds>_<pid>_<host>.
std::optional<uint64_t> PidOfRun(std::string_view name) {
  if (TakeUntil('_', name) != "output") return std::nullopt;
  for (int field = 0; field < 3; ++field) TakeUntil('_', name);
  return ParseUnsigned(TakeUntil('_', name));
}

// PyPTO ignores a failure to move the dumps into the run.
void AddDumpsLeftBeside(const std::string& run, std::vector<DumpFolder>& folders) {
  const std::string name = BaseName(run);
  const std::optional<uint64_t> pid = PidOfRun(name == "." || name == ".." ? BaseName(CanonicalPath(run)) : name);
  if (pid) AddDeviceFolders(JoinPath(ParentPath(run), fmt::format("{}_{}", kDumpFolderPrefix, *pid)), folders);
}

void ChooseVerifyFolder(const std::string& run, const std::vector<std::string>& names, RunLayout& layout) {
  std::vector<std::string> found;
  std::copy_if(names.begin(), names.end(), std::back_inserter(found),
               [](const std::string& name) { return name == "verify" || name.starts_with("verify_"); });
  // Dated names sort by age, and the plain name is the newest form. Folders with an index go before those without.
  std::stable_partition(found.begin(), found.end(), [](const std::string& name) { return name != "verify"; });
  const auto indexed = std::stable_partition(found.begin(), found.end(), [&](const std::string& name) {
    return !PathExists(JoinPath(JoinPath(run, name), kIndexFileName));
  });
  if (found.empty()) return;
  layout.verify_folder = JoinPath(run, found.back());
  if (found.end() - indexed > 1) {
    layout.warnings.push_back(fmt::format("{} has {} verify folders; using the newest, {} (--verify_path chooses)", run,
                                          found.end() - indexed, found.back()));
  }
}

std::vector<RunLayout> RunsBelow(const std::string& root) {
  std::vector<RunLayout> runs;
  WalkFolders(root, {.deepest = kDeepestRunBelowRoot}, [&](WalkedFolder& folder) {
    if (folder.relative.empty()) return;
    RunLayout layout = LayoutIn(folder.path);
    layout.name = folder.relative;
    if (!layout.dump_folders.empty() || !layout.verify_folder.empty()) folder.subfolders.clear();
    if (!layout.dump_folders.empty()) runs.push_back(std::move(layout));
  });
  return runs;
}

// Adds only the files that `layout` does not have yet.
void AddOptionalFiles(const std::string& folder, RunLayout& layout) {
  for (const auto& [path, name] : {std::pair(&layout.profile, kProfileFileName),
                                   {&layout.program, kProgramFileName},
                                   {&layout.task_graph, kTaskGraphFileName}}) {
    if (path->empty() && PathExists(JoinPath(folder, name))) *path = JoinPath(folder, name);
  }
}

// The run in `root`, or the only one below it.
Result<RunLayout> LayoutAtOrBelow(const std::string& root) {
  RunLayout layout = LayoutIn(root);
  if (!layout.verify_folder.empty()) return layout;
  const std::vector<RunLayout> runs = RunsBelow(root);
  if (runs.size() == 1 && (layout.dump_folders.empty() || !runs.front().verify_folder.empty())) return runs.front();
  if (runs.size() > 1 && layout.dump_folders.empty()) {
    return Fail("{} holds {} runs, such as {} and {}; name one of them", root, runs.size(), runs[0].name, runs[1].name);
  }
  return layout;
}

}  // namespace

RunLayout LayoutIn(const std::string& folder) {
  RunLayout layout;
  const std::vector<std::string> names = SubfolderNames(folder);
  for (const std::string& name : names) {
    if (name.starts_with(kDumpFolderPrefix) && name != kMsprobeDataFolder)
      AddDeviceFolders(JoinPath(folder, name), layout.dump_folders);
  }
  AddDumpsLeftBeside(folder, layout.dump_folders);
  ChooseVerifyFolder(folder, names, layout);
  AddOptionalFiles(folder, layout);
  return layout;
}

std::string RunFolderOfDumps(const std::string& path) {
  std::string folder = path;
  const auto is_named = [&](std::string_view prefix) { return BaseName(CanonicalPath(folder)).starts_with(prefix); };
  if (is_named(kDevicePrefix)) folder = ParentPath(folder);
  return is_named(kDumpFolderPrefix) ? ParentPath(folder) : folder;
}

std::vector<DumpFolder> DumpFoldersBelow(const std::string& path) {
  std::vector<DumpFolder> folders;
  const std::optional<int64_t> device_of_root = DeviceOfFolder(BaseName(CanonicalPath(path)));
  WalkFolders(path, {.deepest = INT_MAX, .tries_broken_links = true}, [&](WalkedFolder& folder) {
    std::optional<int64_t> device = device_of_root;
    for (std::string_view rest = folder.relative; !rest.empty();) {
      if (const std::optional<int64_t> named = DeviceOfFolder(TakeUntil('/', rest))) device = named;
    }
    folders.push_back({folder.path, device});
    // A link may lead in a circle; only device folders are followed, and only once on a path.
    std::erase_if(folder.subfolders, [&](const std::string& name) {
      std::error_code ignored;
      return std::filesystem::is_symlink(JoinPath(folder.path, name), ignored) && (device || !DeviceOfFolder(name));
    });
  });
  return folders;
}

Result<RunLayout> FindRunLayout(const RunPaths& paths) {
  if (paths.run.empty() && paths.dumps.empty() && paths.verify.empty()) {
    return Fail("name a run folder, or give --dump_tensor_path");
  }
  for (const auto& [path, what] : {std::pair(&paths.run, "run"), {&paths.dumps, "dump"}, {&paths.verify, "verify"}}) {
    if (!path->empty() && !IsFolder(*path))
      return Fail("looked for the {} folder {}: there is no such folder", what, *path);
  }
  std::string root = paths.run;
  if (root.empty()) root = paths.dumps.empty() ? ParentPath(paths.verify) : RunFolderOfDumps(paths.dumps);
  Result<RunLayout> layout = paths.dumps.empty() ? LayoutAtOrBelow(root) : LayoutIn(root);
  if (!layout) return layout;
  if (!paths.dumps.empty()) layout->dump_folders = DumpFoldersBelow(paths.dumps);
  if (!paths.verify.empty()) {
    layout->verify_folder = paths.verify;
    layout->warnings.clear();
    AddOptionalFiles(ParentPath(paths.verify), *layout);
  }
  if (!paths.profile.empty()) layout->profile = paths.profile;
  if (layout->dump_folders.empty()) {
    return Fail("no dumps: looked for dump_tensor*/device_* in {} (--dump_tensor_path names them elsewhere)", root);
  }
  if (layout->verify_folder.empty()) {
    layout->warnings.push_back(fmt::format("no goldens: looked for verify*/{} in {}", kIndexFileName, root));
  }
  return layout;
}

}  // namespace dumpdiff
