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

class ResultFolder {
 public:
  // Creates and locks the folder. Throws if another job has it, or if it holds a summary.json that is not ours.
  explicit ResultFolder(std::string path);
  // Discards what was staged but not committed.
  ~ResultFolder();
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;

  const std::string& Path() const { return path_; }
  // Where to write the file that is to be `name`.
  std::string Staged(std::string_view name) const;
  void Commit();

 private:
  void Lock();
  void Release() noexcept;

  std::string path_;
  Descriptor lock_;
};

// Does nothing unless a switch in the folder was interrupted.
void FinishInterruptedSwitch(const std::string& folder);

}  // namespace dumpdiff
