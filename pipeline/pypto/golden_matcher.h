// Finds the golden of a dump.
//
// A golden fits if it has the dump's call-op, raw magic, direction and offset, and its loop values: the same ones if
// any has them, else ones that agree on the shared names, else ones that share no name. Mostly one fits. But if step 0,
// 1 and 2 each read a buffer at offset 0 and no loop values were recorded, three fit three tasks. Then the headers of
// the call-op's dumps are read, and the k-th task in time gets the k-th golden, provided that the counts agree.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "formats/pypto/dump_header.h"
#include "pipeline/pypto/dump_listing.h"
#include "pipeline/pypto/golden_catalog.h"
#include "pipeline/pypto/loop_lookup.h"

namespace dumpdiff {

struct Match {
  const Golden* golden = nullptr;
  // If tasks and goldens could not be told apart, how many there are of each.
  uint32_t ambiguous_tasks = 0;
  uint32_t ambiguous_goldens = 0;
};

// It may be used from many threads.
class GoldenMatcher {
 public:
  GoldenMatcher(const GoldenCatalog& catalog, const DumpListing& listing);

  Match Find(size_t item, const DumpHeader& header);

  // Whether the same call copies to the same place again later.
  bool IsOverwrittenLater(const Golden& golden) const { return overwritten_later_[NumberOf(&golden)]; }

  // The goldens that no dump has answered, once every dump has been looked up.
  std::vector<const Golden*> Missing() const;

 private:
  using Goldens = std::vector<const Golden*>;
  struct Entry {
    uint64_t place;  // a hash of call-op, raw magic, direction and offset
    uint32_t loops;
    const Golden* golden;
  };
  struct Candidates {
    Goldens goldens;        // in order of execution
    bool by_loops = false;  // whether loop values narrowed them down
    bool exact = false;
  };
  struct Group {
    std::once_flag resolved;
    std::atomic<bool> was_resolved = false;
    std::vector<Match> matches;
  };

  size_t NumberOf(const Golden* golden) const { return golden - catalog_.Operands().data(); }
  Candidates CandidatesFor(const DumpHeader& header, bool is_output) const;
  void Resolve(size_t group, std::vector<Match>& matches);
  void PairInOrder(const Candidates& candidates, const std::vector<size_t>& items, std::span<Match> matches,
                   size_t first);

  const GoldenCatalog& catalog_;
  const DumpListing& listing_;
  LoopLookup loop_lookup_;
  std::vector<Entry> entries_;  // by place, loops and number
  std::vector<bool> overwritten_later_;
  std::vector<std::atomic<bool>> answered_;
  std::vector<Group> groups_;
};

}  // namespace dumpdiff
