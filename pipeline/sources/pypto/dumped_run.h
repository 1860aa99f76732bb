#pragma once

#include <vector>

#include "pipeline/model/held_row.h"
#include "pipeline/sources/pypto/merged_tensors.h"

namespace dumpdiff {

// A run once all its dumps are compared. Its items are the dumps and then the merged tensors.
struct DumpedRun {
  const RunInputs& inputs;
  std::vector<TileRecord> records;
  std::vector<MergedTensor> merged;

  size_t Items() const { return records.size() + merged.size(); }
  size_t ItemOf(const MergedTensor& tensor) const { return records.size() + (&tensor - merged.data()); }
  const MergedTensor& MergedAt(size_t item) const { return merged[item - records.size()]; }
};

// The tiles of the merged tensor that the item is, or lies in. The map is empty if there is no such tensor.
TileMap TileMapAround(const DumpedRun& run, const Tracing& tracing, size_t item);

// A timeline for each device that has execution times.
std::vector<Timeline> TimelinesOf(const DumpedRun& run, const Tracing& tracing, std::span<const HeldRow> held);

}  // namespace dumpdiff
