// Finds the golden of a dump.
//
// Mostly one fits. But if step 0, 1 and 2 each read a buffer at offset 0 and no loop values were recorded, three fit
// three tasks. Then the headers of the call-op's dumps are read, and the k-th task of the program gets the k-th golden,
// provided that the counts agree.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "pipeline/sources/pypto/dump_listing.h"
#include "pipeline/sources/pypto/golden_candidates.h"

namespace dumpdiff {

struct Match {
  const Golden* golden = nullptr;
  Absence absence = Absence::kNotInIndex;  // without a golden
  // If tasks and goldens could not be told apart, how many there are of each.
  uint32_t ambiguous_tasks = 0;
  uint32_t ambiguous_goldens = 0;

  // Whether only the other half of a mix kernel uses the operand.
  bool IsUntouched() const { return golden == nullptr && absence == Absence::kUntouched; }
};

// It may be used from many threads.
class GoldenMatcher {
 public:
  GoldenMatcher(const GoldenCatalog& catalog, const DumpListing& listing, const OptionalInput<Program>& program);

  Match Find(size_t item, const DumpHeader& header);
  const GoldenCandidates& Lookup() const { return lookup_; }

  // The goldens that no dump has answered, once every dump has been looked up.
  Goldens Missing() const;

 private:
  struct Rival {
    size_t item;
    std::pair<int64_t, uint32_t> execution;  // its batch, and which root of the batch
  };
  struct Group {
    std::once_flag resolved;
    std::atomic<bool> was_resolved = false;
    std::vector<Match> matches;
  };

  void Resolve(size_t group, std::vector<Match>& matches);
  void PairInOrder(const Candidates& candidates, std::vector<Rival> rivals, std::span<Match> matches, size_t first);

  const GoldenCatalog& catalog_;
  const DumpListing& listing_;
  GoldenCandidates lookup_;
  std::vector<std::atomic<bool>> answered_;
  std::vector<Group> groups_;
};

}  // namespace dumpdiff
