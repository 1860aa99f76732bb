#pragma once

#include <string>
#include <vector>

#include "pipeline/pypto/tile_record.h"

namespace dumpdiff {

using Tiles = std::vector<const TileRecord*>;

// What the outputs in `origins` share that none in `passing`, the kernel's right outputs, does: a core, an edge, an
// offset, a loop value, or coming later. Each is a phrase such as "only on core 7".
std::vector<std::string> SharedTraits(const Tiles& origins, const Tiles& passing);

}  // namespace dumpdiff
