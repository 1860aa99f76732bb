#include "pipeline/report/result_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "formats/io/input_file.h"
#include "formats/io/output_file.h"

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

void DiscardStaging(const std::string& staging) {
  for (const std::string& name : FileNamesIn(staging)) unlink(JoinPath(staging, name).c_str());
  rmdir(staging.c_str());
}

void RefuseForeignSummary(const std::string& folder) {
  const Result<std::string> start = ReadFileStart(Directory(folder), std::string(kSummaryFileName), 4096);
  if (!start || start->find("\"dumpdiff\"") != std::string::npos) return;
  throw std::runtime_error(fmt::format("{} was not written by dumpdiff and would be replaced; choose another --out",
                                       JoinPath(folder, kSummaryFileName)));
}

}  // namespace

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

ResultFolder::ResultFolder(std::string path) : path_(std::move(path)) {
  CreateFolder(path_);
  Lock();
  try {
    FinishInterruptedSwitch(path_);
    RefuseForeignSummary(path_);
    DiscardStaging(Staged(""));
    CreateFolder(Staged(""));
  } catch (const std::exception&) {
    Release();
    throw;
  }
}

ResultFolder::~ResultFolder() { Release(); }

void ResultFolder::Lock() {
  const std::string path = JoinPath(path_, kLockName);
  // The holder removes the file when it is done, so a lock counts only if the file still has its name.
  for (struct stat locked{}, named{};;) {
    lock_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
    if (lock_.Get() < 0) ThrowWriteError("write to", path_);
    if (flock(lock_.Get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) throw std::runtime_error(fmt::format("another dumpdiff job is writing to {}", path_));
      return;  // the file system has no locks
    }
    if (fstat(lock_.Get(), &locked) != 0) ThrowWriteError("lock", path_);
    if (stat(path.c_str(), &named) == 0 && named.st_ino == locked.st_ino) return;
  }
}

void ResultFolder::Release() noexcept {
  DiscardStaging(Staged(""));
  unlink(JoinPath(path_, kLockName).c_str());
}

std::string ResultFolder::Staged(std::string_view name) const { return JoinPath(JoinPath(path_, kStagingName), name); }

void ResultFolder::Commit() {
  if (std::rename(JoinPath(path_, kStagingName).c_str(), JoinPath(path_, kSwitchingName).c_str()) != 0) {
    ThrowWriteError("write to", path_);
  }
  FinishInterruptedSwitch(path_);
}

}  // namespace dumpdiff
