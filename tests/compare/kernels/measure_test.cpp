#include "compare/measure.h"

#include <gtest/gtest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <cmath>
#include <numeric>

#include "compare/offenders.h"
#include "compare/rules/pypto_rule.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {
namespace {

template <typename T>
TensorView ViewOf(const std::vector<T>& values, ElementType type) {
  return TensorView::Dense(values.data(), type, {std::ssize(values)});
}

Rule PyptoFor(ElementType type) { return ResolveRule({}, type, type); }

TEST(Measure, GivesTheFiguresOfAWorkedExample) {
  const std::vector<float> golden = {1, -2, 0, 4};
  const std::vector<float> tested = {1, -1, 0, 7};
  const Figures figures = Measure(ViewOf(golden, ElementType::kFloat32), ViewOf(tested, ElementType::kFloat32),
                                  PyptoFor(ElementType::kFloat32).test)
                              .Summarize();
  EXPECT_EQ(std::tuple(figures.total, figures.both_zero, figures.warn, figures.fail), std::tuple(4, 1, 2, 2));
  EXPECT_EQ(figures.max_abs, 3);
  EXPECT_DOUBLE_EQ(*figures.Mae(), 1);
  EXPECT_DOUBLE_EQ(*figures.Mre(), (2.0 / 3 + 6.0 / 11) / 3);
  EXPECT_DOUBLE_EQ(*figures.Rmse(), std::sqrt(2.5));
  EXPECT_DOUBLE_EQ(*figures.Cosine(), 31 / std::sqrt(21.0 * 51));
  EXPECT_DOUBLE_EQ(*figures.golden.Mean(), 0.75);
}

TEST(Measure, Compares64BitIntegersExactly) {
  const std::vector<int64_t> golden(100, int64_t{1} << 53);
  std::vector<int64_t> tested = golden;
  ++tested[40];
  const Rule rule = PyptoFor(ElementType::kInt64);
  const TensorView a = ViewOf(golden, ElementType::kInt64);
  const TensorView b = ViewOf(tested, ElementType::kInt64);
  const Statistics statistics = Measure(a, b, rule.test);
  EXPECT_EQ(statistics.max_abs, 1);
  EXPECT_NE(rule.Objection(statistics), "");
  EXPECT_EQ(FirstOffenders(a, b, rule, statistics, 5).at(0).tested, Wide{0x1p53} + 1);
}

TEST(Measure, TwoEmptyTensorsPassAndEqualInfinitiesFail) {
  const Rule rule = PyptoFor(ElementType::kFloat32);
  const TensorView empty = TensorView::Dense(nullptr, ElementType::kFloat32, {0, 3});
  EXPECT_EQ(rule.Objection(Measure(empty, empty, rule.test)), "");
  const std::vector<float> masked = {1, -HUGE_VALF};
  const TensorView view = ViewOf(masked, ElementType::kFloat32);
  EXPECT_EQ(rule.Objection(Measure(view, view, rule.test)), "1 with a non-finite difference");
}

TEST(Measure, PyptoBudgetLeavesOutPairsOfZeros) {
  const ElementTest test = PyptoFor(ElementType::kFloat16).test;
  EXPECT_EQ(PyptoOutlierBudget(test, {.total = 4270, .both_zero = 437}), 38);
  EXPECT_EQ(PyptoOutlierBudget(test, {.total = 99}), 4);
}

TEST(Measure, ThreadsChangeNoDigitAndStridesNoCount) {
  const Tensor golden = MakeTensor(ElementType::kFloat32, {1100, 1100}, NormalValues(1210000, 1));
  const Tensor tested = MakeTensor(ElementType::kFloat32, {1100, 1100}, NormalValues(1210000, 2));
  const auto with_threads = [&](int threads) {
    const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
    const Figures f =
        tbb::task_arena(threads).execute([&] { return Measure(golden.view, tested.view, {}).Summarize(); });
    return std::tuple(f.abs_error_sum, f.dot, f.golden.sum, f.mae_top100);
  };
  EXPECT_EQ(with_threads(1), with_threads(7));
  TensorView transposed = golden.view;
  std::swap(transposed.strides[0], transposed.strides[1]);
  const Tensor copy = Tensor::Owning(DenseCopy(transposed), ElementType::kFloat32, {1100, 1100});
  EXPECT_EQ(Measure(transposed, copy.view, {}).warn, 0);
  EXPECT_EQ(Measure(transposed, golden.view, {}).warn, 1100 * 1099);
}

TEST(Measure, CrossingSidesGiveTheFiguresOfTheirCopiesOnAnyNumberOfThreads) {
  for (const Shape& shape : {Shape{1031, 2053}, Shape{2053, 517}, Shape{301, 7, 523}}) {
    const Tensor plain = MakeTensor(ElementType::kFloat32, shape, NormalValues(ElementCount(shape), 1));
    const Tensor stored = MakeTensor(ElementType::kFloat32, shape, NormalValues(ElementCount(shape), 2));
    TensorView fortran = stored.view;
    std::exclusive_scan(shape.begin(), shape.end(), fortran.strides.begin(), int64_t{1}, std::multiplies());
    const Tensor copy = Tensor::Owning(DenseCopy(fortran), ElementType::kFloat32, shape);
    for (const bool is_golden : {false, true}) {
      const auto measure = [&](const TensorView& view, int threads) {
        const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
        const ElementTest test = PyptoFor(ElementType::kFloat32).test;
        return tbb::task_arena(threads).execute(
            [&] { return Measure(is_golden ? view : plain.view, is_golden ? plain.view : view, test).Summarize(); });
      };
      const Figures expected = measure(copy.view, 1);
      const Figures found = measure(fortran, 1);
      EXPECT_EQ(std::tie(found.total, found.warn, found.max_abs, found.golden.min, found.tested.max),
                std::tie(expected.total, expected.warn, expected.max_abs, expected.golden.min, expected.tested.max));
      EXPECT_NEAR(found.abs_error_sum, expected.abs_error_sum, 1e-6 * expected.abs_error_sum);
      const Figures on_many = measure(fortran, 17);
      EXPECT_EQ(std::tie(on_many.abs_error_sum, on_many.dot), std::tie(found.abs_error_sum, found.dot));
    }
  }
}

TEST(Offenders, OfATransposedTensorAreLookedForInTheRowsOfTheirChunksAlone) {
  constexpr int64_t kSide = 2048;
  const std::vector<int8_t> golden(kSide * kSide, 1);
  std::vector<int8_t> by_columns = golden;
  by_columns[2000 * kSide + 700] = 2;
  by_columns[3 * kSide + 701] = 3;
  const TensorView a = TensorView::Dense(golden.data(), ElementType::kInt8, {kSide, kSide});
  TensorView b = TensorView::Dense(by_columns.data(), ElementType::kInt8, a.shape);
  b.strides = {1, kSide};
  const Rule rule = PyptoFor(ElementType::kInt8);
  const Statistics statistics = Measure(a, b, rule.test);
  const std::vector<Offender> offenders = FirstOffenders(a, b, rule, statistics, 9);
  ASSERT_EQ(offenders.size(), 2);
  EXPECT_EQ(offenders[0].flat_index, 700 * kSide + 2000);
  EXPECT_EQ(offenders[1].flat_index, 701 * kSide + 3);
  by_columns[3 * kSide + 701] = 1;
  for (const FlatRange range : Measure(a, b, rule.test).offending_ranges) EXPECT_LT(range.end - range.begin, kSide);
}

TEST(Offenders, AreTheElementsOverTheLimitHoweverClosely) {
  for (const Formula formula : {Formula::kMeanScaled, Formula::kGoldenScaled}) {
    const Rule rule{.test = {formula, 1e-2, 1e-3}};
    const std::vector<double> golden = NormalValues(5000, 1);
    std::vector<double> tested = golden;
    std::vector<int64_t> expected;
    for (size_t i = 0; i < golden.size(); i += i < 200 ? 1 : 67) {
      const double share = 0.99 + 0.005 * static_cast<double>(i % 5);
      tested[i] += (i % 2 == 0 ? share : -share) * (1e-3 + 1e-2 * std::abs(golden[i]));
      if (TestElement(rule.test, golden[i], tested[i], std::abs(tested[i] - golden[i])).over_tolerance)
        expected.push_back(static_cast<int64_t>(i));
    }
    const TensorView a = ViewOf(golden, ElementType::kFloat64);
    const TensorView b = ViewOf(tested, ElementType::kFloat64);
    std::vector<int64_t> found;
    for (const Offender& one : FirstOffenders(a, b, rule, Measure(a, b, rule.test), SIZE_MAX))
      found.push_back(one.flat_index);
    EXPECT_GT(expected.size(), 50);
    EXPECT_EQ(found, expected);
  }
}

TEST(Identical, SeesAnyElementOfABoxAndNoneBesideIt) {
  const Shape shape = {3, 5, 40};
  const Box box{{1, 1, 4}, {2, 3, 32}};
  const std::vector<float> values(ElementCount(shape), 1);
  const TensorView plain = TensorView::Dense(values.data(), ElementType::kFloat32, box.extent);
  for (int64_t place = 0; place < ElementCount(shape); ++place) {
    std::vector<float> other = values;
    other[place] = 2;
    EXPECT_EQ(Identical(TensorView::Dense(other.data(), ElementType::kFloat32, shape).Slice(box), plain),
              !Contains(box, {CoordinatesOf(place, shape), {1, 1, 1}}));
  }
}

TEST(TwinCheck, SeesAnyElementOfItsBoxAndNoneBesideIt) {
  // Rows that straddle blocks, rows longer than a block, short rows, three axes, and more than one chunk.
  for (const Shape& extent : {Shape{70, 200}, {3, 5000}, {900, 7}, {2, 40, 100}, {1, 90, 64}, {600, 1000}}) {
    Shape shape = extent;
    shape.back() += 9;
    Box box = Box::Whole(extent);
    box.offset.back() = 4;
    const std::vector<float> ones(ElementCount(extent), 1);
    const TensorView golden = TensorView::Dense(ones.data(), ElementType::kFloat32, extent);
    std::vector<float> whole(ElementCount(shape), 1);
    const TensorView twin = TensorView::Dense(whole.data(), ElementType::kFloat32, shape).Slice(box);
    const int64_t count = std::ssize(whole);
    for (const int64_t place : {int64_t{3}, int64_t{4}, shape.back(), count / 3, count / 2 + 5, count - 6, count - 5}) {
      whole[place] = 2;
      TwinCheck check(golden, twin);
      EXPECT_EQ(Measure(golden, golden, {}, &check).golden.sum, ElementCount(extent));
      EXPECT_EQ(check.Finish(), !Contains(box, {CoordinatesOf(place, shape), Shape(shape.size(), 1)}))
          << ShapeText(extent) << " at " << place;
      whole[place] = 1;
    }
  }
}

TEST(TwinCheck, RefusesTheSameBytesAsAnotherType) {
  const std::vector<float> values(8192, 1);
  const TensorView golden = TensorView::Dense(values.data(), ElementType::kFloat32, {64, 128});
  const TensorView twin = TensorView::Dense(values.data(), ElementType::kInt32, {64, 128});
  TwinCheck check(golden, twin);
  Measure(golden, golden, {}, &check);
  EXPECT_FALSE(check.Finish());
}

TEST(Offenders, ComeInOrderOrWorstFirst) {
  std::vector<float> golden(1500000, 1);
  std::vector<float> tested = golden;
  tested[5] = 2;
  tested[1400000] = 9;
  const Rule rule = PyptoFor(ElementType::kFloat32);
  const TensorView a = ViewOf(golden, ElementType::kFloat32);
  const TensorView b = ViewOf(tested, ElementType::kFloat32);
  const Statistics statistics = Measure(a, b, rule.test);
  EXPECT_EQ(FirstOffenders(a, b, rule, statistics, 9).at(1).flat_index, 1400000);
  EXPECT_EQ(WorstOffenders(a, b, rule, statistics, 1).at(0).error, 8);
  EXPECT_EQ(rule.NeededTolerance(statistics), 8);
}

}  // namespace
}  // namespace dumpdiff::testing
