#include "compare/error_spread.h"

#include <gtest/gtest.h>

#include "compare/measure.h"
#include "compare/simd/row_kernel.h"
#include "compare/simd/vector_kernel.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

ErrorSpread SpreadOf(const Shape& shape, const std::vector<double>& golden, const std::vector<double>& tested) {
  const TensorView a = TensorView::Dense(golden.data(), ElementType::kFloat64, shape);
  const TensorView b = TensorView::Dense(tested.data(), ElementType::kFloat64, shape);
  return MeasureSpread(a, b, Measure(a, b, {}));
}

TEST(ErrorSpread, OneWrongRowOfManyShowsInTheWorstRowAlone) {
  const std::vector<double> golden(size_t{3000} * 400, 2);
  std::vector<double> tested = golden;
  std::fill_n(tested.end() - 400, 400, 3);
  const ErrorSpread spread = SpreadOf({3000, 400}, golden, tested);
  EXPECT_NEAR(spread.whole, 0.5 / std::sqrt(3000), 1e-12);
  EXPECT_NEAR(spread.worst_column, spread.whole, 1e-12);
  EXPECT_DOUBLE_EQ(spread.worst_row, 0.5);
  EXPECT_EQ(spread.median_row, 0);
}

TEST(ErrorSpread, AFactorIsAllDriftAndAMaskCountsForNothing) {
  std::vector<double> golden = NormalValues(640, 1);
  std::vector<double> tested = Mapped(golden, [](double x) { return 1.1 * x; });
  golden[5] = golden[9] = -3e38;
  tested[5] = -65504;
  tested[9] = -HUGE_VAL;
  ErrorSpread spread = SpreadOf({20, 32}, golden, tested);
  EXPECT_NEAR(spread.drift, 0.1, 1e-9);
  EXPECT_NEAR(spread.median_row, 0.1, 0.007);
  EXPECT_EQ(spread.stray_nonfinite, 0);
  tested[6] = -HUGE_VAL;
  spread = SpreadOf({20, 32}, golden, tested);
  EXPECT_EQ(spread.stray_nonfinite, 1);
}

std::vector<std::byte> NormalElements(ElementType type, uint64_t seed) {
  const std::vector<double> values = NormalValues(40, seed, 10);
  std::vector<std::byte> elements(values.size() * BytesOf(type));
  for (size_t i = 0; i < values.size(); ++i) EncodeElement(type, values[i], &elements[i * BytesOf(type)]);
  return elements;
}

void ExpectRowsToAgree(ElementType golden_type, ElementType tested_type) {
  const std::vector<std::byte> golden = NormalElements(golden_type, 1);
  const std::vector<std::byte> tested = NormalElements(tested_type, 2);
  for (size_t count = 0; count < 39; ++count) {
    const PairBlock block{&golden[BytesOf(golden_type)], &tested[BytesOf(tested_type)], golden_type, tested_type,
                          count};
    const auto figures = [&](const auto& kernel) {
      std::vector<double> all(80, 1);
      const RowSums sums = kernel({block, all.data(), &all[40]});
      all.insert(all.end(), {sums.g, sums.gg, sums.d, sums.dd, sums.dg});
      return all;
    };
    const std::vector<double> expected = figures([](const RowPiece& row) { return SumRowScalar(row); });
    const std::vector<double> found = figures([](const RowPiece& row) { return SumRow(row); });
    for (size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], expected[i], 1e-10) << count;
  }
}

TEST(RowKernel, AgreesWithItsScalarTwinOnEveryTargetTypeAndLength) {
  using enum ElementType;
  constexpr std::array kTypes = {kFloat16, kBFloat16, kFloat32, kFloat64, kInt8};
  for (const std::string& target : SimdTargets()) {
    ForceSimdTarget(target);
    for (const ElementType golden : kTypes) {
      for (const ElementType tested : kTypes) {
        SCOPED_TRACE(fmt::format("{} {} {}", target, NameOf(golden), NameOf(tested)));
        ExpectRowsToAgree(golden, tested);
      }
    }
  }
  ForceSimdTarget("");
}

}  // namespace
}  // namespace dumpdiff::testing
