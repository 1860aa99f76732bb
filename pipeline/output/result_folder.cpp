#include "pipeline/output/result_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "formats/io/input_file.h"
#include "formats/io/output_file.h"
#include "formats/io/zstd_frames.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kStagingName = ".dumpdiff-staging";
constexpr std::string_view kSwitchingName = ".dumpdiff-switching";
constexpr std::string_view kLockName = ".dumpdiff-lock";

std::vector<std::string> FileNamesIn(const std::string& folder) {
  std::vector<std::string> names;
  const Status listed = Directory(folder).List([&](std::string_view name, bool) { names.emplace_back(name); });
  return listed ? names : std::vector<std::string>();
}

bool StartsAsOurs(const std::string& folder, std::string_view name) {
  const Result<std::string> start = ReadFileStart(Directory(folder), name, size_t{16} << 10);
  if (!start || start->find("\"dumpdiff\"") != std::string::npos || start->starts_with("## dumpdiff ")) return true;
  bool has_our_header = false;
  const Status ignored = ForEachCompressedLine(AsBytes(*start), [&](std::string_view line) -> Status {
    has_our_header = line.starts_with("run,device,name,");
    return Fail("only the first line is of interest");
  });
  return has_our_header;
}

void RefuseForeignFiles(const std::string& folder) {
  const bool has_summary = PathExists(JoinPath(folder, kSummaryFileName));
  for (const std::string_view name :
       {kSummaryFileName, kPageFileName, kNewsFileName, kJunitFileName, kResultsFileName, kMismatchesFileName}) {
    // Beside our summary, rows that cannot be read are our own, damaged.
    if ((has_summary && name.ends_with(".zst")) || StartsAsOurs(folder, name)) continue;
    Refuse("{} was not written by dumpdiff and would be replaced; choose another --out", JoinPath(folder, name));
  }
}

void FinishInterruptedSwitch(const std::string& folder) {
  const std::string switching = JoinPath(folder, kSwitchingName);
  std::vector<std::string> names = FileNamesIn(switching);
  std::stable_partition(names.begin(), names.end(), [](const std::string& name) { return name != kSummaryFileName; });
  const std::string summary = JoinPath(folder, kSummaryFileName);
  if (!names.empty() && unlink(summary.c_str()) != 0 && errno != ENOENT) ThrowWriteError("replace", summary);
  for (const std::string& name : names) {
    const std::string target = JoinPath(folder, name);
    if (std::rename(JoinPath(switching, name).c_str(), target.c_str()) != 0) ThrowWriteError("replace", target);
  }
  rmdir(switching.c_str());
}

}  // namespace

void RemoveOwnFolder(const std::string& folder) {
  for (const std::string& name : FileNamesIn(folder)) unlink(JoinPath(folder, name).c_str());
  rmdir(folder.c_str());
}

std::string ResultFilePath(const std::string& folder, std::string_view name) {
  const std::string on_its_way = JoinPath(JoinPath(folder, kSwitchingName), name);
  return PathExists(on_its_way) ? on_its_way : JoinPath(folder, name);
}

FolderLock::FolderLock(const std::string& folder, std::string_view name) : path_(JoinPath(folder, name)) {
  CreateFolder(folder);
  // The holder removes the file when it is done, so a lock counts only if the file still has its name.
  for (struct stat locked{}, named{};;) {
    descriptor_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
    if (descriptor_.Get() < 0) ThrowWriteError("write to", folder);
    if (flock(descriptor_.Get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) Refuse("another dumpdiff job is writing to {}", folder);
      return;  // the file system has no locks
    }
    if (fstat(descriptor_.Get(), &locked) != 0) ThrowWriteError("lock", folder);
    if (stat(path_.c_str(), &named) == 0 && named.st_ino == locked.st_ino) return;
  }
}

FolderLock::~FolderLock() { unlink(path_.c_str()); }

ScratchResults::ScratchResults() : path_(std::filesystem::temp_directory_path() / "dumpdiff.XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) ThrowWriteError("create", path_);
}

ResultFolder::ResultFolder(std::string path) : path_(std::move(path)), lock_(path_, kLockName) {
  FinishInterruptedSwitch(path_);
  RefuseForeignFiles(path_);
  RemoveOwnFolder(Staged(""));
  CreateFolder(Staged(""));
}

ResultFolder::~ResultFolder() { RemoveOwnFolder(Staged("")); }

std::string ResultFolder::Staged(std::string_view name) const { return JoinPath(JoinPath(path_, kStagingName), name); }

void ResultFolder::PrepareToCommit(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (PathExists(JoinPath(path_, name))) BeginWriteback(Staged(name));
  }
}

void ResultFolder::Commit() {
  if (std::rename(JoinPath(path_, kStagingName).c_str(), JoinPath(path_, kSwitchingName).c_str()) != 0) {
    ThrowWriteError("write to", path_);
  }
  FinishInterruptedSwitch(path_);
}

}  // namespace dumpdiff
