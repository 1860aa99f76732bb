#include "compare/scalar_kernel.h"

#include <algorithm>
#include <cmath>

namespace dumpdiff {
namespace {

// Returns the value, or 0 for a non-finite one: x87 arithmetic on those takes hundreds of cycles.
Wide AddToSide(ElementType type, const std::byte* element, double rounded, SideTotals& side) {
  if (std::isnan(rounded)) ++side.nans;
  if (std::isinf(rounded)) ++(rounded > 0 ? side.positive_infinities : side.negative_infinities);
  if (!std::isfinite(rounded)) return 0;
  const Wide value = Is64BitInteger(type) ? DecodeExactly(type, element) : rounded;
  side.min = std::min(side.min, value);
  side.max = std::max(side.max, value);
  side.sum += value;
  side.abs_sum += std::abs(value);
  side.zeros += rounded == 0 ? 1 : 0;
  ++side.finite;
  return value;
}

}  // namespace

Wide PairBlock::Difference(size_t index) const {
  if (Has64BitIntegers()) {
    return std::abs(DecodeExactly(tested_type, Tested(index)) - DecodeExactly(golden_type, Golden(index)));
  }
  return std::abs(DecodeElement(tested_type, Tested(index)) - DecodeElement(golden_type, Golden(index)));
}

PairBlock BlockReader::Read(int64_t begin, int64_t end) {
  const int64_t count = std::min<int64_t>(end - begin, kBlockElements);
  const auto read = [&](const TensorView& side, std::byte* buffer) {
    return are_dense_ ? side.data + begin * BytesOf(side.type) : side.Read(begin, count, buffer);
  };
  const std::byte* golden = read(golden_, golden_buffer_.data());
  const std::byte* tested = read(tested_, tested_buffer_.data());
  return {golden,
          tested,
          golden_.type,
          tested_.type,
          static_cast<size_t>(count),
          golden != golden_buffer_.data() && tested != tested_buffer_.data()};
}

void CountOutcome(const ElementOutcome& outcome, Totals& totals) {
  totals.warn += outcome.over_tolerance ? 1 : 0;
  totals.fail += outcome.over_hard_limit ? 1 : 0;
  if (outcome.over_tolerance) totals.needed_atol = std::max(totals.needed_atol, outcome.needed_atol);
}

void AddPairScalar(const PairBlock& block, size_t index, const ElementTest& test, Statistics& statistics) {
  const double golden = DecodeElement(block.golden_type, block.Golden(index));
  const double tested = DecodeElement(block.tested_type, block.Tested(index));
  const Wide g = AddToSide(block.golden_type, block.Golden(index), golden, statistics.golden);
  const Wide t = AddToSide(block.tested_type, block.Tested(index), tested, statistics.tested);
  ++statistics.total;
  if (!std::isfinite(tested - golden)) {
    ++statistics.nonfinite;
    statistics.same_infinity += golden == tested ? 1 : 0;
    statistics.both_nan += std::isnan(golden) && std::isnan(tested) ? 1 : 0;
    return;
  }
  if (golden == 0 && tested == 0) {
    ++statistics.both_zero;
    return;
  }
  const Wide difference = block.Has64BitIntegers() ? std::abs(t - g) : std::abs(tested - golden);
  const Wide relative = 2 * difference / (std::abs(g) + std::abs(t));
  statistics.max_abs = std::max(statistics.max_abs, difference);
  statistics.abs_error_sum += difference;
  statistics.squared_error_sum += difference * difference;
  statistics.relative_error_sum += relative;
  statistics.dot += g * t;
  statistics.golden_squares += g * g;
  statistics.tested_squares += t * t;
  statistics.top_abs.Add(static_cast<double>(difference));
  statistics.top_relative.Add(static_cast<double>(relative));
  CountOutcome(TestElement(test, golden, tested, static_cast<double>(difference)), statistics);
}

Statistics MeasureScalar(const TensorView& golden, const TensorView& tested, const ElementTest& test) {
  Statistics statistics;
  BlockReader reader(golden, tested);
  for (int64_t begin = 0; begin < golden.Count(); begin += kBlockElements) {
    const PairBlock block = reader.Read(begin, golden.Count());
    for (size_t i = 0; i < block.count; ++i) AddPairScalar(block, i, test, statistics);
  }
  return statistics;
}

}  // namespace dumpdiff
