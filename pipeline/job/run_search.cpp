#include "pipeline/job/run_search.h"

#include <tbb/concurrent_vector.h>

#include <algorithm>
#include <map>
#include <set>

#include "formats/io/folder_walk.h"
#include "formats/pypto/dump_name.h"
#include "formats/pypto/index_file.h"
#include "formats/tensor_files/msprobe_dump.h"
#include "formats/text/strings.h"
#include "pipeline/sources/attention/case_source.h"
#include "pipeline/sources/pypto/verify_source.h"

namespace dumpdiff {
namespace {

bool HasGoldenIndex(const RunLayout& layout) {
  return !layout.verify_folder.empty() && PathExists(JoinPath(layout.verify_folder, kIndexFileName));
}

bool IsPartOfRun(const FoundRun& run, const std::string& name) {
  const std::string path = JoinPath(run.path, name);
  if (name.starts_with("verify")) return path == run.layout.verify_folder || PathExists(JoinPath(path, kIndexFileName));
  return (name.starts_with("dump_tensor") && name != kMsprobeDataFolder) || name == "computation_graph";
}

// Drops the subfolders that belong to the run, if the folder is one.
std::optional<FoundRun> RunIn(WalkedFolder& folder) {
  using enum FoundRun::Kind;
  FoundRun run{
      .path = folder.path, .name = folder.relative.empty() ? "." : folder.relative, .layout = LayoutIn(folder.path)};
  const bool is_pypto = !run.layout.dump_folders.empty() || HasGoldenIndex(run.layout);
  if (is_pypto) std::erase_if(folder.subfolders, [&](const std::string& name) { return IsPartOfRun(run, name); });
  if (!folder.listed) run.error = folder.listed.error().message;
  run.kind = !folder.listed ? kUnreadable : is_pypto ? kPypto : kCase;
  return run.kind != kCase || IsCaseFolder(folder.files) ? std::optional(std::move(run)) : std::nullopt;
}

// The runs below `root`, sorted by name.
std::vector<FoundRun> RunsBelowRoot(const std::string& root, const std::string& out) {
  tbb::concurrent_vector<FoundRun> found;
  const auto look = [&](WalkedFolder& folder) {
    std::optional<FoundRun> run = RunIn(folder);
    if (run) found.push_back(std::move(*run));
    return run.has_value();
  };
  const bool holds_out = OrRefuse(SearchFolders(root, out, look, [&] { found.clear(); }));
  if (const std::vector<FoundRun> hidden = holds_out ? RunsBelowRoot(out, "") : std::vector<FoundRun>();
      !hidden.empty()) {
    Refuse("--out {} is among the inputs and holds the run {}; choose another folder", out, hidden.front().path);
  }
  std::vector<FoundRun> runs(std::make_move_iterator(found.begin()), std::make_move_iterator(found.end()));
  std::sort(runs.begin(), runs.end(), [](const FoundRun& a, const FoundRun& b) { return a.name < b.name; });
  return runs;
}

// Dumps that were left beside their run are no run of their own.
void DropClaimedDumps(std::vector<FoundRun>& runs) {
  std::set<std::string> claimed;
  for (const FoundRun& run : runs) {
    for (const DumpFolder& folder : run.layout.dump_folders) {
      if (!folder.path.starts_with(JoinPath(run.path, "dump_tensor"))) claimed.insert(CanonicalPath(folder.path));
    }
  }
  if (claimed.empty()) return;
  std::erase_if(runs, [&](FoundRun& run) {
    if (run.kind != FoundRun::Kind::kPypto) return false;
    std::erase_if(run.layout.dump_folders, [&](const DumpFolder& folder) {
      return folder.path.starts_with(JoinPath(run.path, "dump_tensor")) && claimed.contains(CanonicalPath(folder.path));
    });
    return run.layout.dump_folders.empty() && !HasGoldenIndex(run.layout);
  });
}

// Where roots have runs of one name, those get the root's name in front, or else its whole path.
void TellRootsApart(const std::vector<std::string>& root_of_run, std::vector<FoundRun>& runs) {
  std::vector<std::string> own_names(runs.size());
  std::transform(runs.begin(), runs.end(), own_names.begin(), [](const FoundRun& run) { return run.name; });
  for (const bool whole_path : {false, true}) {
    std::map<std::string, std::set<std::string>> roots_with;
    for (size_t i = 0; i < runs.size(); ++i) roots_with[StableRunName(runs[i].name)].insert(root_of_run[i]);
    for (size_t i = 0; i < runs.size(); ++i) {
      if (roots_with[StableRunName(runs[i].name)].size() < 2) continue;
      const std::string root = whole_path ? root_of_run[i] : BaseName(CanonicalPath(root_of_run[i]));
      runs[i].name = own_names[i] == "." ? root : JoinPath(root, own_names[i]);
    }
  }
}

// The values are sampled from the largest golden.
void StampGoldens(FoundRun& run) {
  constexpr size_t kBytesSampled = 4096;
  std::tuple<uint64_t, std::string, std::string> largest;
  run.stamp.Add(StampOf(run.layout.verify_folder, [&](const StampedFile& file) {
    if (!file.name.ends_with(".data")) return;
    run.sighting.likeness.sizes += ExecutionMarkOf(std::to_string(file.size));
    if (std::tie(file.size, file.name, file.folder) > largest) largest = {file.size, file.name, file.folder};
  }));
  const auto& [size, name, folder] = largest;
  if (size > 0)
    run.sighting.likeness.values = StableHash(ReadFileStart(Directory(folder), name, kBytesSampled).value_or(""));
}

void SightDump(std::string_view name, uint64_t name_hash, Sighting& sighting) {
  sighting.execution += ExecutionMarkOf(name_hash);
  sighting.likeness.kernels += KernelMarkOf(name);
}

}  // namespace

Listings StampRun(FoundRun& run) {
  if (run.kind == FoundRun::Kind::kCase) run.stamp = StampOf(run.path);
  if (run.kind != FoundRun::Kind::kPypto) return {};
  Listings listings;
  run.sighting = {};
  std::set<std::optional<int64_t>> devices;
  for (const DumpFolder& dumps : run.layout.dump_folders) {
    const auto sight = [&](const StampedFile& file) {
      if (!file.name.ends_with(kDumpExtension) || file.folder != dumps.path) return;
      devices.insert(dumps.device);
      SightDump(file.name, file.name_hash, run.sighting);
    };
    run.stamp.Add(StampOf(dumps.path, sight, &listings));
  }
  run.sighting.devices = std::ssize(devices);
  if (!run.layout.verify_folder.empty()) StampGoldens(run);
  for (const std::string& path : {run.layout.profile, run.layout.program, run.layout.task_graph}) {
    if (!path.empty()) run.stamp.Add(StampOf(path));
  }
  return listings;
}

void SightRun(FoundRun& run) {
  if (run.kind != FoundRun::Kind::kPypto) return;
  std::set<std::optional<int64_t>> devices;
  for (const DumpFolder& dumps : run.layout.dump_folders) {
    // A folder that cannot be listed is reported when its run is compared.
    std::ignore = Directory(dumps.path).List([&](std::string_view name, bool is_folder) {
      if (is_folder || !name.ends_with(kDumpExtension)) return;
      devices.insert(dumps.device);
      SightDump(name, StableHash(name), run.sighting);
    });
  }
  run.sighting.devices = std::ssize(devices);
}

void RequireRoots(const std::vector<std::string>& roots) {
  for (const std::string& root : roots) {
    if (!IsFolder(root)) Refuse("looked for runs below {}: there is no such folder", root);
  }
}

std::vector<FoundRun> FindRuns(const std::vector<std::string>& roots, const std::string& out) {
  RequireRoots(roots);
  std::vector<FoundRun> runs;
  std::vector<std::string> root_of_run;
  std::set<std::string> paths;
  for (const std::string& root : roots) {
    std::vector<FoundRun> found = RunsBelowRoot(root, out);
    DropClaimedDumps(found);
    const std::string canonical = CanonicalPath(root);
    for (FoundRun& run : found) {
      if (!paths.insert(run.name == "." ? canonical : JoinPath(canonical, run.name)).second) continue;  // roots overlap
      runs.push_back(std::move(run));
      root_of_run.push_back(root);
    }
  }
  TellRootsApart(root_of_run, runs);
  std::map<std::string, int> repeats;
  for (FoundRun& run : runs) {
    run.layout.name = run.name;
    run.identity = StableRunName(run.name);
    if (const int count = ++repeats[run.identity]; count > 1) run.identity += fmt::format("#{}", count);
  }
  return runs;
}

std::unique_ptr<Source> MakeRunSource(const FoundRun& run) {
  std::unique_ptr<Source> source;
  if (run.kind == FoundRun::Kind::kUnreadable) {
    source = MakeOneRowSource(run.name, {ObstacleKind::kDamaged, "cannot look for runs: " + run.error});
  } else if (run.kind == FoundRun::Kind::kCase) {
    source = MakeCaseSource(run.path, run.name);
  } else if (run.layout.dump_folders.empty()) {
    source = MakeOneRowSource(run.name, {ObstacleKind::kNoDumps, run.path + " has only goldens"});
  } else {
    source = MakeVerifySource(run.layout);
  }
  if (run.kind == FoundRun::Kind::kPypto) source->sighting = run.sighting;
  source->findings.identity = run.identity;
  source->findings.command = {run.kind == FoundRun::Kind::kPypto ? "verify" : "sweep",
                              run.path.starts_with('-') ? "./" + run.path : run.path};
  return source;
}

}  // namespace dumpdiff
