#pragma once

#include <functional>
#include <list>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/pypto/loops.h"

namespace dumpdiff {

// How the loop values of the index relate to a dump's. The device lists up to 8 loops of the whole program and the
// interpreter those that have run so far, so the two sets of names may differ.
enum class LoopFit : uint8_t {
  kSame,
  kAgreeing,   // on the names that both have, of which there is at least one
  kUnrelated,  // they share no name
  kContrary,
};

LoopFit FitOfLoops(const Loops& of_index, const Loops& of_dump);

// Finds in a list of loop values those that fit a dump's, without looking at them all. It may be used from many
// threads.
class LoopLookup {
 public:
  // Positions in the list. A long range is indexed when it is first asked about.
  struct Range {
    uint32_t begin = 0;
    uint32_t end = 0;
  };

  explicit LoopLookup(std::vector<const Loops*> list) : list_(std::move(list)) {}

  // In no particular order.
  void ForEach(Range range, const Loops& loops, LoopFit fit, const std::function<void(uint32_t)>& visit) const;
  // The last with the same values if there is one, and else the last that is not contrary.
  std::optional<uint32_t> LastThatAgrees(Range range, const Loops& loops) const;
  // One bit for each of `loops` whose name occurs in the range.
  uint64_t NamesInUse(Range range, const Loops& loops) const;

 private:
  // A range as it looks to the dumps with certain loop names.
  struct View {
    std::vector<std::string> names;
    std::vector<std::pair<LoopFit, uint64_t>> families;  // how an entry could fit, and the bits of the shared names
    std::vector<std::pair<uint64_t, uint32_t>> entries;  // sorted: a hash of family and shared values, and the position
  };

  const View& ViewOf(Range range, const Loops& loops) const;
  // Goes backwards through the entries of each family, until `visit` returns false.
  template <typename Visit>
  void Search(Range range, const Loops& loops, LoopFit fit, const Visit& visit) const;

  std::vector<const Loops*> list_;
  mutable std::shared_mutex mutex_;
  mutable std::unordered_map<uint64_t, std::list<View>> views_;  // by range
};

}  // namespace dumpdiff
