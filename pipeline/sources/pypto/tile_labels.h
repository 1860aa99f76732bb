// How a dump appears in the results, in `verify` and in `diff` alike.
#pragma once

#include <string>

#include "pipeline/sources/pypto/tile_loader.h"

namespace dumpdiff {

// The same for the same tile of another run.
std::string TileKey(std::optional<int64_t> device, const DumpHeader& header, Operand operand);

// A pair that lacks only its sides.
Pair PairOfTile(const RunInputs& inputs, size_t item, const LoadedTile& tile);

}  // namespace dumpdiff
