#include "compare/measure.h"

#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "compare/complex_modulus.h"
#include "compare/scalar_kernel.h"
#include "compare/simd/vector_kernel.h"
#include "compare/value_walk.h"
#include "formats/core/chunk.h"

namespace dumpdiff {
namespace {

constexpr int64_t kChunkElements = int64_t{1} << 19;
// What a chunk may span in memory, which bounds the resident part of a mapped file even if it is stored transposed.
constexpr size_t kChunkSpanBytes = size_t{16} << 20;

using Axes = std::array<size_t, 2>;

// The axes along which the two sides have their runs, if those differ and are long, as when one is in Fortran order.
std::optional<Axes> CrossingAxes(const TensorView& golden, const TensorView& tested) {
  constexpr size_t kShortestRun = 1024;
  const std::optional<size_t> a = AdjacentAxisOf(golden);
  const std::optional<size_t> b = AdjacentAxisOf(tested);
  if (!a || !b || a == b) return std::nullopt;
  const bool are_long = golden.shape[*a] * BytesOf(golden.type) >= kShortestRun &&
                        tested.shape[*b] * BytesOf(tested.type) >= kShortestRun;
  return are_long ? std::optional(Axes{*a, *b}) : std::nullopt;
}

// Where sides cross, a chunk is a square whose runs are read one by one, and it is larger so that they are long.
bool IsOneChunk(const TensorView& golden, const TensorView& tested, bool crosses = false) {
  if (crosses) return golden.Count() <= 2 * kChunkElements;
  return golden.Count() <= kChunkElements && std::max(golden.Span().size(), tested.Span().size()) <= kChunkSpanBytes;
}

size_t AxisToHalve(const TensorView& golden, const TensorView& tested, const std::optional<Axes>& crossing) {
  const auto reach = [&](size_t axis) {
    if (crossing && std::ranges::count(*crossing, axis) > 0) return std::pair(false, golden.shape[axis] - 1);
    return std::pair(golden.shape[axis] > 1,
                     (golden.shape[axis] - 1) * std::max({golden.strides[axis], tested.strides[axis], int64_t{1}}));
  };
  size_t widest = 0;
  for (size_t axis = 1; axis < golden.shape.size(); ++axis) {
    if (reach(axis) > reach(widest)) widest = axis;
  }
  return widest;
}

Statistics MeasureInOrder(const TensorView& golden, const TensorView& tested, const ElementTest& test) {
  const Chunk golden_chunk(golden);
  const Chunk tested_chunk(tested);
  return MeasureVector(golden_chunk.View(), tested_chunk.View(), test);
}

// Any order of the elements will do, so this takes the one in which the golden is stored.
Statistics MeasureAsStored(TensorView golden, TensorView tested, const ElementTest& test) {
  std::vector<size_t> axes(golden.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(),
                           [&](size_t axis) { return golden.shape[axis] == 1 ? INT64_MAX : golden.strides[axis]; });
  for (Shape* list : {&golden.shape, &golden.strides, &tested.shape, &tested.strides}) {
    const Shape before = *list;
    for (size_t axis = 0; axis < axes.size(); ++axis) (*list)[axis] = before[axes[axis]];
  }
  return MeasureInOrder(golden, tested, test);
}

Statistics MeasureChunk(const TensorView& golden, const TensorView& tested, const ElementTest& test) {
  const bool is_row_major = golden.IsDense() || golden.strides.back() == 1;
  Statistics statistics = is_row_major ? MeasureInOrder(golden, tested, test) : MeasureAsStored(golden, tested, test);
  if (statistics.warn + statistics.fail + statistics.nonfinite > 0) statistics.offending_ranges = {{0, golden.Count()}};
  return statistics;
}

// The box's ranges, one for each row if the rows are few: in a transposed file, the gaps between rows lie all over it.
std::vector<FlatRange> RangesOfBox(const Box& box, const Shape& shape) {
  constexpr int64_t kMostRows = 1024;
  const int64_t count = ElementCount(box.extent);
  const int64_t length = count / box.extent.back() <= kMostRows ? box.extent.back() : count;
  const auto place = [&](int64_t inside) {
    return FlatIndexOf(box.offset, shape) + FlatIndexOf(CoordinatesOf(inside, box.extent), shape);
  };
  std::vector<FlatRange> ranges;
  for (int64_t first = 0; first < count; first += length)
    ranges.push_back({place(first), place(first + length - 1) + 1});
  JoinRanges(ranges);
  return ranges;
}

// Halves the box until it is one chunk. The tree of merges depends on shapes and strides alone.
Statistics MeasureBox(const TensorView& golden, const TensorView& tested, const ElementTest& test, const Box& box) {
  const TensorView golden_part = golden.Slice(box);
  const TensorView tested_part = tested.Slice(box);
  const std::optional<Axes> crossing = CrossingAxes(golden, tested);
  if (IsOneChunk(golden_part, tested_part, crossing.has_value())) {
    Statistics chunk = MeasureChunk(golden_part, tested_part, test);
    if (!chunk.offending_ranges.empty()) chunk.offending_ranges = RangesOfBox(box, golden.shape);
    return chunk;
  }
  const size_t axis = AxisToHalve(golden_part, tested_part, crossing);
  Box first = box;
  Box second = box;
  first.extent[axis] /= 2;
  second.offset[axis] += first.extent[axis];
  second.extent[axis] -= first.extent[axis];
  Statistics statistics;
  Statistics of_second;
  tbb::parallel_invoke([&] { statistics = MeasureBox(golden, tested, test, first); },
                       [&] { of_second = MeasureBox(golden, tested, test, second); });
  statistics.Merge(of_second);
  std::vector<FlatRange>& ranges = statistics.offending_ranges;
  ranges.insert(ranges.end(), of_second.offending_ranges.begin(), of_second.offending_ranges.end());
  JoinRanges(ranges);
  return statistics;
}

bool AreRowsIdentical(const TensorView& a, const TensorView& b) {
  // The rows of a tile in a large tensor are too short for the processor to see them coming.
  constexpr size_t kBytesAhead = 4096;
  const size_t across = a.shape.size() - 2;
  const size_t rows = a.shape[across];
  const size_t bytes = a.shape.back() * BytesOf(a.type);
  const size_t a_pitch = a.strides[across] * BytesOf(a.type);
  const size_t b_pitch = b.strides[across] * BytesOf(b.type);
  const size_t ahead = kBytesAhead / bytes;
  for (int64_t first = 0, count = a.Count(); first < count; first += a.shape[across] * a.shape.back()) {
    const std::byte* a_rows = a.Element(first);
    const std::byte* b_rows = b.Element(first);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t at = 0; ahead > 0 && row + ahead < rows && at < bytes; at += 64)
        __builtin_prefetch(a_rows + (row + ahead) * a_pitch + at);
      if (std::memcmp(a_rows + row * a_pitch, b_rows + row * b_pitch, bytes) != 0) return false;
    }
  }
  return true;
}

}  // namespace

Statistics Measure(const TensorView& golden, const TensorView& tested, const ElementTest& test) {
  if (test.by_modulus) {
    ElementTest of_parts = test;
    of_parts.by_modulus = false;
    Statistics statistics = Measure(golden, tested, of_parts);
    // A view that was cut or turned to try a hypothesis may no longer hold whole numbers.
    if (!golden.shape.empty() && golden.shape.back() == 2) RecountByModulus(golden, tested, test, statistics);
    return statistics;
  }
  if (IsOneChunk(golden, tested)) return MeasureChunk(golden, tested, test);
  // The loop is isolated, so that a thread that waits for it does not open further pairs.
  return tbb::this_task_arena::isolate([&] { return MeasureBox(golden, tested, test, Box::Whole(golden.shape)); });
}

SideTotals MeasureAlone(const TensorView& tensor) { return Measure(tensor, tensor, {}).tested; }

bool Identical(const TensorView& a, const TensorView& b) {
  constexpr size_t kShortestRowInPlace = 64;
  if (a.type != b.type || a.shape != b.shape) return false;
  const ReadWindow window_a(a);
  const ReadWindow window_b(b);
  if (a.shape.size() > 1 && a.strides.back() == 1 && b.strides.back() == 1 && !(a.IsDense() && b.IsDense()) &&
      a.shape.back() * BytesOf(a.type) >= kShortestRowInPlace)
    return AreRowsIdentical(a, b);
  BlockReader reader(a, b);
  const int64_t count = a.Count();
  for (int64_t begin = 0; begin < count; begin += kBlockElements) {
    const PairBlock block = reader.Read(begin, count);
    if (std::memcmp(block.golden, block.tested, block.count * BytesOf(a.type)) != 0) return false;
  }
  return true;
}

}  // namespace dumpdiff
