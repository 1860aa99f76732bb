// The plain twin of the vector kernel. It defines every statistic, and takes the elements that the vector kernel
// cannot.
#pragma once

#include "compare/statistics.h"
#include "compare/tolerance.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Memory that is worth fetching while a block is measured. It is as long as the block, in rows that may lie apart.
struct ComingRows {
  const std::byte* first = nullptr;
  size_t column = 0;              // of the first element
  size_t gap = 0;                 // in bytes, after each row
  uint64_t rows_per_element = 0;  // in units of 2^-32, since a division would be too slow

  const std::byte* At(size_t index, size_t bytes) const {
    return first + index * bytes + ((column + index) * rows_per_element >> 32) * gap;
  }
};

struct Coming {
  ComingRows golden;  // or its twin, while a TwinCheck runs
  const std::byte* tested;
};

// Adjacent elements of both sides.
struct PairBlock {
  const std::byte* golden;
  const std::byte* tested;
  ElementType golden_type;
  ElementType tested_type;
  size_t count;
  bool is_in_place = false;        // rather than in a buffer that the next block takes
  const Coming* coming = nullptr;  // unless that is what follows the block

  const std::byte* Golden(size_t index) const { return golden + index * BytesOf(golden_type); }
  const std::byte* Tested(size_t index) const { return tested + index * BytesOf(tested_type); }
  bool Has64BitIntegers() const { return Is64BitInteger(golden_type) || Is64BitInteger(tested_type); }
  // |t - g| of one pair: in float64, but exact for 64-bit integers.
  Wide Difference(size_t index) const;
};

inline constexpr size_t kBlockElements = 4096;

// Cuts two views of one shape into blocks of at most kBlockElements, gathering elements that are not adjacent.
class BlockReader {
 public:
  BlockReader(const TensorView& golden, const TensorView& tested)
      : golden_(golden), tested_(tested), are_dense_(golden.IsDense() && tested.IsDense()) {}
  // The block that starts at flat index `begin` and ends no later than `end`. It lasts until the next call.
  PairBlock Read(int64_t begin, int64_t end);

 private:
  const TensorView& golden_;
  const TensorView& tested_;
  bool are_dense_;
  alignas(64) std::array<std::byte, kBlockElements * 8> golden_buffer_;
  alignas(64) std::array<std::byte, kBlockElements * 8> tested_buffer_;
};

void AddPairScalar(const PairBlock& block, size_t index, const ElementTest& test, Statistics& statistics);

// Adds one outcome to the counts of elements over the limits.
void CountOutcome(const ElementOutcome& outcome, Totals& totals);

Statistics MeasureScalar(const TensorView& golden, const TensorView& tested, const ElementTest& test);

}  // namespace dumpdiff
