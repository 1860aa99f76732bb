// What a dump's row says about it before it is compared.
#pragma once

#include <optional>
#include <string>

#include "pipeline/engine/judge.h"
#include "pipeline/pypto/tile_loader.h"

namespace dumpdiff {

// What a tile is, whichever task made it and when.
std::string TileKey(std::optional<int64_t> device, const DumpHeader& header, Operand operand);

// Everything but the execution times.
void LabelTile(const DumpListing& listing, size_t item, const LoadedTile& tile, Row& row);

// Without a golden, a tile has no symbol and no opcodes.
Subject SubjectOfTile(const RunInputs& inputs, const LoadedTile& tile, const Row& row);

}  // namespace dumpdiff
