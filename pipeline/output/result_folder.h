// The --out folder. Results are staged whole in a hidden folder, which one rename makes final; its files then
// move into place, summary.json last. Whoever opens the folder next finishes an interrupted switch, so the folder never
// passes for a result set while it holds parts of two.
#pragma once

#include <string>
#include <string_view>

#include "formats/io/descriptor.h"

namespace dumpdiff {

inline constexpr std::string_view kResultsFileName = "results.csv.zst";
inline constexpr std::string_view kMismatchesFileName = "mismatches.csv.zst";
inline constexpr std::string_view kSummaryFileName = "summary.json";
inline constexpr std::string_view kPageFileName = "report.html";
inline constexpr std::string_view kJunitFileName = "junit.xml";
inline constexpr std::string_view kNewsFileName = "summary.md";
inline constexpr std::string_view kHistoryFileName = "history.dumpdiff";
inline constexpr std::string_view kSlurmFolderName = ".dumpdiff-slurm";  // for the shards that are merged into it

// Keeps other jobs out of a folder, which it creates. Throws if another job has it.
class FolderLock {
 public:
  FolderLock(const std::string& folder, std::string_view name);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  std::string path_;
  Descriptor descriptor_;
};

class ResultFolder {
 public:
  // Creates and locks the folder. Throws if another job has it, or if it holds results that are not ours.
  explicit ResultFolder(std::string path);
  // Discards what was staged but not committed.
  ~ResultFolder();
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;

  const std::string& Path() const { return path_; }
  // Where to write the file that is to be `name`.
  std::string Staged(std::string_view name) const;
  // ext4 starts to save a file when it replaces another. Starting that early for finished files shortens Commit.
  void PrepareToCommit(std::initializer_list<std::string_view> names) const;
  void Commit();

 private:
  std::string path_;
  FolderLock lock_;
};

// Where a file of the folder's last whole result set is, even if the switch to it was interrupted.
std::string ResultFilePath(const std::string& folder, std::string_view name);

// Removes a folder that only we write to, and the files in it.
void RemoveOwnFolder(const std::string& folder);

// A folder in $TMPDIR for results that are not to be kept.
class ScratchResults {
 public:
  ScratchResults();
  ~ScratchResults() { RemoveOwnFolder(path_); }
  ScratchResults(const ScratchResults&) = delete;
  ScratchResults& operator=(const ScratchResults&) = delete;

  const std::string& Path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace dumpdiff
