// Where in a tensor, and when on the device, the wrong tiles of a run lie.
#pragma once

#include <vector>

#include "pipeline/trace/blame.h"

namespace dumpdiff {

// Of the merged tensor that the item is, or lies in. It has no tiles if there is none.
TileMap TileMapAround(const TracedRun& run, const std::vector<Blame>& blames, size_t item);

// One for each device that has execution times.
std::vector<Timeline> TimelinesOf(const TracedRun& run, const std::vector<Blame>& blames);

}  // namespace dumpdiff
