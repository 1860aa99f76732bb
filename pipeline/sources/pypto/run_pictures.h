// Where in a tensor, and when on the device, the wrong tiles of a run lie.
#pragma once

#include <vector>

#include "pipeline/sources/pypto/dumped_run.h"

namespace dumpdiff {

// The tiles of the merged tensor that the item is, or lies in. The map is empty if there is no such tensor.
TileMap TileMapAround(const DumpedRun& run, const Tracing& tracing, size_t item);

// One for each device that has execution times.
std::vector<Timeline> TimelinesOf(const DumpedRun& run, const Tracing& tracing);

}  // namespace dumpdiff
