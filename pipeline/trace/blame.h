// Gives each wrong tile of a run its role, and the tile at which its error begins.
//
// Say task 1 writes A wrongly from right inputs, and task 2 reads A and writes B. When they are replayed, 1's output
// is an origin and its own root. 2's input finds it as its producer and takes that root, and so does 2's output.
// A tile that passes with outliers is a root too, but has a role only if it explains a wrong one.
#pragma once

#include <vector>

#include "pipeline/pypto/merged_tensors.h"

namespace dumpdiff {

inline constexpr size_t kNobody = SIZE_MAX;

struct Blame {
  size_t root = kNobody;
  Role role = Role::kNone;
  bool spoils = false;    // whether it accounts for any error of its readers, rather than only for a small one
  bool reported = false;  // whether its row gets the role
  // Of an origin: why its inputs may not have been right after all.
  bool skipped_input = false;
  bool absent_input = false;
  bool outlying_input = false;
  // Of an input that was read early: whether the run's task graph fits its dumps, and the output that came too late.
  bool has_graph = false;
  size_t late_output = kNobody;
};

// Items are the dumps and then the merged tensors.
struct TracedRun {
  const RunInputs& inputs;
  const std::vector<TileRecord>& records;
  const std::vector<MergedTensor>& merged;

  size_t Items() const { return records.size() + merged.size(); }
  const MergedTensor& MergedAt(size_t item) const { return merged[item - records.size()]; }
  uint64_t TimeOf(size_t item) const {
    return item < records.size() ? records[item].time_stamp : MergedAt(item).header.time_stamp;
  }
};

// By item.
std::vector<Blame> AssignBlame(const TracedRun& run);

}  // namespace dumpdiff
