#pragma once

#include <map>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/pypto/loops.h"

namespace dumpdiff {

// Finds the loop values of the index that fit a dump's, without looking at them all. The device lists up to 8 loops of
// the whole program and the interpreter those that have run so far, so the two sets of names may differ.
// It may be used from many threads.
class LoopLookup {
 public:
  explicit LoopLookup(const std::vector<Loops>& loop_sets);

  struct Fit {
    std::optional<uint32_t> exact;
    std::vector<uint32_t> agreeing;  // on the names that both have, of which there is at least one
  };

  // `loops` is sorted by name.
  Fit Find(const Loops& loops) const;

 private:
  using NameSet = std::vector<std::string>;
  // The loop sets with one set of names, by their values of the names shared with a dump.
  struct Projection {
    NameSet shared;
    std::unordered_map<std::string, std::vector<uint32_t>> sets;
  };

  const std::vector<Projection>& ProjectionsFor(const NameSet& names) const;

  const std::vector<Loops>& loop_sets_;
  std::map<NameSet, std::vector<uint32_t>> sets_by_names_;
  mutable std::shared_mutex mutex_;
  mutable std::map<NameSet, std::vector<Projection>> projections_;
};

}  // namespace dumpdiff
