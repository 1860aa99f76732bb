#include "compare/three_way/three_way.h"

#include <gtest/gtest.h>

#include <cmath>

#include "pipeline/engine/flow.h"

namespace dumpdiff {
namespace {

using Floats = std::vector<float>;
constexpr float kInf = INFINITY;
constexpr ElementType kHalf = ElementType::kFloat16;

template <typename T>
TensorView ViewOf(const std::vector<T>& values, ElementType type = ElementType::kFloat32) {
  return TensorView::Dense(values.data(), type, {static_cast<int64_t>(values.size())});
}

ThreeWayResult Judged(const Floats& golden, const Floats& benchmark, const Floats& tested,
                      ElementType precision = kHalf, std::optional<Level> level = std::nullopt) {
  return CompareThreeWay(ViewOf(golden), ViewOf(benchmark), ViewOf(tested), precision, level);
}

SideFigure FigureNamed(const ThreeWayResult& result, std::string_view name) {
  for (const SideFigure& figure : result.figures) {
    if (figure.name == name) return figure;
  }
  throw std::out_of_range(std::string(name));
}

TEST(HarnessRule, WorkedExample) {
  const ThreeWayResult result = Judged({1, -2, 0.5, 0, 0.0005, 4}, {1.0009765625, -2, 0.5, 0, 0.0005, 4.00390625},
                                       {1.001953125, -2.00390625, 0.5, 0.001953125, 0.0005, 4});
  EXPECT_EQ(result.Status(), ThreeWayStatus::kFailed);
  EXPECT_EQ(result.Tokens(),
            " diff_big_ratio_max warning/ diff_big_ratio_avg warning/ err_small_num error/ diff_rmse warning/");
  for (const SideFigure& want : std::vector<SideFigure>{{"total_big_num", 4, 4},
                                                        {"total_small_num", 2, 2},
                                                        {"diff_big_ratio_max", 0x1p-9, 0x1p-10},
                                                        {"diff_big_ratio_avg", 0x1p-10, 0x1p-11},
                                                        {"err_small_num", 1, 0},
                                                        {"diff_rmse", 0.001953125, 0.0016438},
                                                        {"rst_eb", 2, 3}}) {
    EXPECT_NEAR(FigureNamed(result, want.name).tested, want.tested, 5e-8) << want.name;
    EXPECT_NEAR(FigureNamed(result, want.name).benchmark, want.benchmark, 5e-8) << want.name;
  }
}

TEST(HarnessRule, BothSidesSeeTheIntactGolden) {
  const ThreeWayResult result = Judged({1, -kInf}, {1, -kInf}, {1, 1});
  EXPECT_EQ(result.Tokens(), " err_total_inf error/");
  EXPECT_EQ(FigureNamed(result, "num_total_ninf").benchmark, 1);
  EXPECT_EQ(FigureNamed(result, "err_total_ninf").benchmark, 0);
  EXPECT_EQ(Judged({1, -kInf, NAN}, {1, -kInf, NAN}, {1, -kInf, NAN}).Status(), ThreeWayStatus::kPass);
}

TEST(HarnessRule, SharedNonFiniteErrorsOnlyWarn) {
  EXPECT_EQ(Judged({1, 1, 1}, {NAN, kInf, 1}, {NAN, kInf, 1}).Tokens(),
            " err_total_nan warning/ err_total_inf warning");
  EXPECT_EQ(Judged({1, 1}, {kInf, 1}, {-kInf, 1}).Tokens(), " err_total_inf error/");
}

TEST(HarnessRule, RoundsToFloat16WithOverflow) {
  EXPECT_EQ(FigureNamed(Judged({65000}, {65000}, {70000}), "err_total_inf").tested, 1);
  EXPECT_EQ(FigureNamed(Judged({1}, {1}, {1.0001}), "diff_big_max").tested, 0);
}

TEST(HarnessRule, AGoldenOnTheBoundaryIsBigAndAlsoTestedAsSmall) {
  const ThreeWayResult result = Judged({1e-3F}, {1e-3F}, {0.5});
  EXPECT_EQ(FigureNamed(result, "total_big_num").tested, 1);
  EXPECT_EQ(FigureNamed(result, "err_small_ratio").tested, INFINITY);
}

TEST(HarnessRule, Float32HasNoFloor) {
  const float next = std::nextafter(1.0F, 2.0F);
  EXPECT_EQ(Judged({1}, {1}, {next}, ElementType::kFloat32).Status(), ThreeWayStatus::kFailed);
  EXPECT_EQ(Judged({1}, {1}, {next}, ElementType::kBFloat16).Status(), ThreeWayStatus::kPass);
}

TEST(ThreeWay, EmptyTensorsPass) { EXPECT_EQ(Judged({}, {}, {}).Status(), ThreeWayStatus::kPass); }

TEST(ThreeWay, AllNanFailsEvenIfTheBenchmarkIsAllNan) {
  for (const std::optional<Level> level : {std::optional<Level>(), {Level::kL0}, {Level::kL2}}) {
    EXPECT_EQ(Judged({1, 2}, {NAN, NAN}, {NAN, NAN}, kHalf, level).Status(), ThreeWayStatus::kFailed);
  }
}

TEST(LevelRule, EachLevelHasItsLimits) {
  const auto passes = [](float error, Level level) {
    return Judged({1}, {1.01}, {1 + error}, kHalf, level).Status() == ThreeWayStatus::kPass;
  };
  for (const auto& [level, limit] : {std::pair(Level::kL0, 0.02F), {Level::kL1, 0.015F}, {Level::kL2, 0.012F}}) {
    EXPECT_TRUE(passes(limit * 0.99F, level));
    EXPECT_FALSE(passes(limit * 1.01F, level));
  }
  Floats one_outlier(1000, 1.01);
  one_outlier[7] = 1.06;
  EXPECT_EQ(Judged(Floats(1000, 1), Floats(1000, 1.01), one_outlier, kHalf, Level::kL0).Tokens(), "");
  EXPECT_EQ(Judged(Floats(1000, 1), Floats(1000, 1.01), one_outlier, kHalf, Level::kL1).Tokens(), " mare error/");
}

TEST(LevelRule, SmallGoldensAreJudgedByCount) {
  EXPECT_EQ(Judged({0, 0, 0}, {0, 0, 0}, {1e-3, 1e-3, 0}, kHalf, Level::kL2).Tokens(), "");
  EXPECT_EQ(Judged({0, 0, 0}, {0, 0, 0}, {1e-3, 1e-3, 1e-3}, kHalf, Level::kL2).Tokens(), " small_errors error/");
}

TEST(LevelRule, ANonFinitePositionMustAgreeWithOneReference) {
  const auto tokens = [](float g, float b, float t) {
    return Judged({1, g}, {1, b}, {1, t}, kHalf, Level::kL0).Tokens();
  };
  EXPECT_EQ(tokens(7e4, kInf, kInf), "");
  EXPECT_EQ(tokens(kInf, NAN, kInf), "");
  EXPECT_EQ(tokens(kInf, kInf, 5), " nonfinite error/");
  EXPECT_EQ(tokens(1, 1, NAN), " nonfinite error/");
  EXPECT_EQ(tokens(kInf, NAN, -kInf), " nonfinite error/");
}

TEST(LevelRule, IntegersMustBeEqual) {
  const std::vector<int64_t> golden = {int64_t{1} << 60};
  const std::vector<int64_t> other = {golden[0] + 1};
  constexpr ElementType kType = ElementType::kInt64;
  EXPECT_EQ(CompareThreeWay(ViewOf(golden, kType), ViewOf(other, kType), ViewOf(other, kType), kType, {}).Tokens(),
            " unequal error/");
  EXPECT_EQ(CompareThreeWay(ViewOf(golden, kType), ViewOf(other, kType), ViewOf(golden, kType), kType, {}).Tokens(),
            "");
}

TEST(ThreeWay, ThreadsChangeNoDigit) {
  Floats golden(700000);
  Floats tested(golden.size());
  for (size_t i = 0; i < golden.size(); ++i) {
    golden[i] = std::sin(static_cast<float>(i));
    tested[i] = golden[i] * 1.003F;
  }
  std::vector<double> sums;
  for (const int threads : {1, 3}) {
    WithThreads(threads, [&] {
      const ThreeWayResult result = Judged(golden, golden, tested, ElementType::kBFloat16);
      sums.push_back(FigureNamed(result, "diff_big_sum").tested);
    });
  }
  EXPECT_EQ(sums[0], sums[1]);
  EXPECT_NEAR(sums[0], 0.003 * 700000 * 2 / M_PI, 0.1);
}

}  // namespace
}  // namespace dumpdiff
