#include "compare/chunked_measure.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>
#include <tbb/spin_mutex.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <numeric>

#include "compare/simd/vector_kernel.h"
#include "compare/value_walk.h"
#include "formats/core/chunk.h"

namespace dumpdiff {
namespace {

constexpr int64_t kChunkElements = int64_t{1} << 19;
constexpr int64_t kSideOfSquare = 1024;
constexpr size_t kLargestBandBytes = size_t{64} << 20;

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

// Where sides cross, a chunk is a square, and is larger so that the runs of both are long.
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

Statistics MeasureInOrder(const TensorView& golden, const TensorView& tested, const ElementTest& test, Blocks blocks,
                          TwinCheck* twin = nullptr) {
  const Chunk golden_chunk(golden);
  const Chunk tested_chunk(tested);
  return MeasureVector(golden_chunk.View(), tested_chunk.View(), test, blocks, twin);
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
  return MeasureInOrder(golden, tested, test, Blocks::kFull);
}

Statistics MeasureChunk(const TensorView& golden, const TensorView& tested, const ElementTest& test, Blocks blocks,
                        TwinCheck* twin = nullptr) {
  const bool is_row_major = golden.IsDense() || golden.strides.back() == 1;
  Statistics statistics =
      is_row_major ? MeasureInOrder(golden, tested, test, blocks, twin) : MeasureAsStored(golden, tested, test);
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

// Where sides cross, each square needs a little of many pages, and mapping those again for each is half of the work. So
// the squares are taken in bands that are adjacent in one side's file, and that side's band stays mapped.
struct KeptBand {
  size_t side;
  size_t axis;  // that is cut
};

std::optional<KeptBand> BandOf(const TensorView& golden, const TensorView& tested, const Axes& crossing) {
  const std::array<size_t, 2> bytes = {kSideOfSquare * golden.strides[crossing[1]] * BytesOf(golden.type),
                                       kSideOfSquare * tested.strides[crossing[0]] * BytesOf(tested.type)};
  const size_t larger = bytes[0] > bytes[1] ? 0 : 1;
  for (const size_t side : {larger, 1 - larger}) {
    if (bytes[side] <= kLargestBandBytes) return KeptBand{side, crossing[1 - side]};
  }
  return std::nullopt;
}

void MergeInto(Statistics& statistics, const Statistics& later) {
  statistics.Merge(later);
  std::vector<FlatRange>& ranges = statistics.offending_ranges;
  ranges.insert(ranges.end(), later.offending_ranges.begin(), later.offending_ranges.end());
  JoinRanges(ranges);
}

// A box of a pair of tensors.
struct PairPart {
  std::array<TensorView, 2> sides;  // golden and tested
  Shape corner;
  Blocks blocks = Blocks::kFull;

  PairPart Slice(size_t axis, int64_t first, int64_t extent) const {
    Box box = Box::Whole(sides[0].shape);
    box.offset[axis] = first;
    box.extent[axis] = extent;
    PairPart part{{sides[0].Slice(box), sides[1].Slice(box)}, corner, blocks};
    part.corner[axis] += first;
    return part;
  }
};

class Halving {
 public:
  Halving(const Shape& shape, const ElementTest& test) : shape_(shape), test_(test) {}

  Statistics Of(const PairPart& part, const std::optional<Axes>& crossing) const {
    const auto& [golden, tested] = part.sides;
    if (!IsOneChunk(golden, tested, crossing.has_value())) return OfHalves(part, crossing);
    if (crossing) return OfSquare(part, *crossing);
    Statistics chunk = MeasureChunk(golden, tested, test_, part.blocks);
    if (!chunk.offending_ranges.empty()) chunk.offending_ranges = RangesOfBox({part.corner, golden.shape}, shape_);
    return chunk;
  }

  Statistics InBands(const PairPart& whole, const Axes& crossing, KeptBand band) const {
    constexpr int64_t kThreadsForABand = 8;
    const int64_t extent = shape_[band.axis];
    const int64_t bands = (extent + kSideOfSquare - 1) / kSideOfSquare;
    const int64_t at_once = std::max<int64_t>(tbb::this_task_arena::max_concurrency() / kThreadsForABand, 1);
    const auto start_of = [&](int64_t number) { return number * (extent / bands) + std::min(number, extent % bands); };
    Statistics statistics;
    for (int64_t done = 0; done < bands; done += at_once) {
      std::vector<Statistics> of_bands(std::min(at_once, bands - done));
      tbb::parallel_for(int64_t{0}, std::ssize(of_bands), [&](int64_t i) {
        const int64_t first = start_of(done + i);
        of_bands[i] = OfBand(whole.Slice(band.axis, first, start_of(done + i + 1) - first), crossing, band.side);
      });
      for (const Statistics& of_band : of_bands) MergeInto(statistics, of_band);
    }
    return statistics;
  }

 private:
  Statistics OfBand(PairPart part, const Axes& crossing, size_t side) const {
    static tbb::spin_mutex one_band_at_a_time;  // since it counts as resident
    tbb::spin_mutex::scoped_lock turn;
    TensorView& kept = part.sides[side];
    std::optional<ReadWindow> window;
    if (kept.storage != nullptr && kept.Span().size() <= kLargestBandBytes && turn.try_acquire(one_band_at_a_time)) {
      window.emplace(kept);
      kept.storage = nullptr;
    }
    return Of(part, crossing);
  }

  Statistics OfHalves(const PairPart& part, const std::optional<Axes>& crossing) const {
    const size_t axis = AxisToHalve(part.sides[0], part.sides[1], crossing);
    const int64_t extent = part.sides[0].shape[axis];
    Statistics statistics;
    Statistics of_second;
    tbb::parallel_invoke([&] { statistics = Of(part.Slice(axis, 0, extent / 2), crossing); },
                         [&] { of_second = Of(part.Slice(axis, extent / 2, extent - extent / 2), crossing); });
    MergeInto(statistics, of_second);
    return statistics;
  }

  // A thread that waits for the halves must not begin another square, whose copy would add to this one's.
  Statistics OfSquare(PairPart part, const Axes& crossing) const {
    TensorView& turned = part.sides[crossing[0] < crossing[1] ? 0 : 1];
    const TensorView stored = turned;
    const Chunk in_row_order(stored);
    turned = in_row_order.View();
    if (turned.shape.back() >= kSideOfSquare / 2) part.blocks = Blocks::kRows;
    return tbb::this_task_arena::isolate([&] { return Of(part, std::nullopt); });
  }

  const Shape& shape_;
  const ElementTest& test_;
};

}  // namespace

Statistics MeasureInChunks(const TensorView& golden, const TensorView& tested, const ElementTest& test,
                           TwinCheck* twin) {
  if (IsOneChunk(golden, tested)) return MeasureChunk(golden, tested, test, Blocks::kFull, twin);
  // The loop is isolated, so that a thread that waits for it does not open further pairs.
  return tbb::this_task_arena::isolate([&] {
    const std::optional<Axes> crossing = CrossingAxes(golden, tested);
    const std::optional<KeptBand> band = crossing ? BandOf(golden, tested, *crossing) : std::nullopt;
    const Halving halving(golden.shape, test);
    const PairPart whole{{golden, tested}, Shape(golden.shape.size(), 0)};
    return band ? halving.InBands(whole, *crossing, *band) : halving.Of(whole, crossing);
  });
}

}  // namespace dumpdiff
