// One pass over a golden, a benchmark and a tested tensor of one shape.
#pragma once

#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "compare/range_decoder.h"

namespace dumpdiff {

// Calls `add(sums, golden, benchmark, tested)` for every element, on all cores. Partial sums are merged in an order
// that depends on the element count alone.
template <typename Sums, typename Add>
Sums SumTriples(const TensorView& golden, const TensorView& benchmark, const TensorView& tested, const Add& add) {
  constexpr size_t kTripleChunk = size_t{1} << 17;
  using Range = tbb::blocked_range<int64_t>;
  const auto add_range = [&](const Range& range, Sums sums) {
    RangeDecoder goldens(golden, range.begin(), range.end());
    RangeDecoder benchmarks(benchmark, range.begin(), range.end());
    RangeDecoder testeds(tested, range.begin(), range.end());
    for (int64_t first = range.begin(); first < range.end(); first += kBlockElements) {
      const size_t count = std::min<size_t>(kBlockElements, range.end() - first);
      const double* g = goldens.Decode(first, count);
      const double* b = benchmarks.Decode(first, count);
      const double* t = testeds.Decode(first, count);
      for (size_t i = 0; i < count; ++i) add(sums, g[i], b[i], t[i]);
    }
    return sums;
  };
  const auto merge = [](Sums first, const Sums& second) {
    first.Merge(second);
    return first;
  };
  return tbb::this_task_arena::isolate([&] {
    return tbb::parallel_deterministic_reduce(Range(0, golden.Count(), kTripleChunk), Sums{}, add_range, merge);
  });
}

}  // namespace dumpdiff
