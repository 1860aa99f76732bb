// Which of the tiles written at one address belong to one value of a tensor.
//
// A tensor that lives within one iteration has the same address again in the next batch. Its tiles of iteration 0 and
// iteration 4 then lie side by side, and no golden holds both.
#pragma once

#include <span>
#include <vector>

#include "pipeline/sources/pypto/tile_record.h"

namespace dumpdiff {

using TileItems = std::vector<size_t>;

// Sorts the tiles by iteration, and within one by time.
void SortAsWritten(std::span<const TileRecord> records, TileItems& items);

// If the last iteration writes only where earlier ones did, it began the tensor anew, and they are dropped.
// `items` are sorted. Returns whether any were dropped.
bool DropEarlierIterations(std::span<const TileRecord> records, TileItems& items);

// A running sum ends when an ordinary tile, such as the zeros that begin the next sum, is written over it. `items` are
// sorted and have one layout. Each result has running tiles, and the ordinary ones written before and between them.
std::vector<TileItems> RunningGenerations(std::span<const TileRecord> records, const TileItems& items);

}  // namespace dumpdiff
