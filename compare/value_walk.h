#pragma once

#include <functional>
#include <span>

#include "compare/scalar_kernel.h"

namespace dumpdiff {

// A block of both sides, decoded.
struct ValueBlock {
  int64_t first;  // flat index
  std::span<const double> golden;
  std::span<const double> tested;
  PairBlock stored;
};

// Sorts the ranges and joins those that touch.
void JoinRanges(std::vector<FlatRange>& ranges);

// Visits the given parts of a pair in row-major order, until `visit` returns false. Little of a mapped file stays
// resident. Blocks start small, so a visitor that soon stops pays little.
void WalkValues(const TensorView& golden, const TensorView& tested, std::span<const FlatRange> ranges,
                const std::function<bool(const ValueBlock&)>& visit);

// The same for a visitor that goes to the end. A range that begins at a multiple of kBlockElements is cut into blocks
// whose length is a power of two from 64 on.
void WalkAlignedValues(const TensorView& golden, const TensorView& tested, std::span<const FlatRange> ranges,
                       const std::function<bool(const ValueBlock&)>& visit);

// The same without decoding. `visit` gets each block's flat index too.
void WalkAlignedBlocks(const TensorView& golden, const TensorView& tested, FlatRange range,
                       const std::function<void(int64_t, const PairBlock&)>& visit);

}  // namespace dumpdiff
