#include "compare/three_way/level_rule.h"

#include <cmath>

#include "compare/measure.h"
#include "compare/three_way/triple_walk.h"

namespace dumpdiff {
namespace {

struct LevelThresholds {
  double small_value;
  double small_error;
  double floor;  // of the benchmark's figures: msprobe's, since the standard sets none
};

LevelThresholds LevelThresholdsFor(ElementType precision) {
  if (precision == ElementType::kFloat16) return {0x1p-11, 0x1p-16, 0x1p-11};
  if (precision == ElementType::kBFloat16) return {0x1p-8, 0x1p-16, 0x1p-8};
  if (BytesOf(precision) > 1) return {0x1p-14, 0x1p-30, 0x1p-14};
  if (InfoOf(precision).fraction_bits >= 3) return {0x1p-4, 0x1p-6, 0x1p-14};
  return {0x1p-3, 0x1p-5, 0x1p-14};
}

// The error figures cover the finite pairs whose golden is not small.
struct LevelSide {
  int64_t normal = 0;
  int64_t small_errors = 0;
  double mare = 0;
  double relative_sum = 0;
  double squares = 0;

  void Add(const LevelThresholds& thresholds, double golden, double value) {
    if (!std::isfinite(golden) || !std::isfinite(value)) return;
    const double d = std::abs(value - golden);
    if (std::abs(golden) < thresholds.small_value) {
      small_errors += static_cast<int>(d > thresholds.small_error);
      return;
    }
    const double relative = d / (std::abs(golden) + 1e-7);
    ++normal;
    mare = std::max(mare, relative);
    relative_sum += relative;
    squares += d * d;
  }

  void Merge(const LevelSide& other) {
    normal += other.normal;
    small_errors += other.small_errors;
    mare = std::max(mare, other.mare);
    relative_sum += other.relative_sum;
    squares += other.squares;
  }

  double Mere() const { return relative_sum / std::max<double>(normal, 1); }
  double Rmse() const { return std::sqrt(squares / std::max<double>(normal, 1)); }
};

struct LevelSides {
  LevelSide tested;
  LevelSide benchmark;
  int64_t wrong_nonfinite = 0;

  void Merge(const LevelSides& other) {
    tested.Merge(other.tested);
    benchmark.Merge(other.benchmark);
    wrong_nonfinite += other.wrong_nonfinite;
  }
};

bool IsWrongNonFinite(double golden, double benchmark, double tested) {
  if (std::isfinite(golden) && std::isfinite(tested)) return false;
  const auto agrees_with = [tested](double other) {
    if (std::isfinite(tested)) return std::isfinite(other);
    return tested == other || (std::isnan(tested) && std::isnan(other));
  };
  return !agrees_with(golden) && !agrees_with(benchmark);
}

ThreeWayResult DemandEquality(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                              Level level) {
  const auto unequal = [&](const TensorView& side) {
    const Statistics statistics = Measure(golden, side, {});
    return static_cast<double>(statistics.total - statistics.FinitePairs() + statistics.warn);
  };
  const SideFigure figure{"unequal", unequal(tested), unequal(benchmark)};
  ThreeWayResult result{NameOf(level), {figure}};
  if (figure.tested > 0) {
    result.findings.push_back(
        {figure.name, true, fmt::format("{:.0f} integers differ from the golden", figure.tested)});
  }
  return result;
}

}  // namespace

ThreeWayResult ApplyLevelRule(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                              ElementType precision, Level level) {
  if (!IsFloat(precision)) return DemandEquality(golden, benchmark, tested, level);
  const LevelThresholds thresholds = LevelThresholdsFor(precision);
  const auto sides =
      SumTriples<LevelSides>(golden, benchmark, tested, [&](LevelSides& to, double g, double b, double t) {
        to.tested.Add(thresholds, g, t);
        to.benchmark.Add(thresholds, g, std::isfinite(b) ? b : g);
        to.wrong_nonfinite += static_cast<int>(IsWrongNonFinite(g, b, t));
      });
  ThreeWayResult result{NameOf(level)};
  const auto test = [&](std::string_view name, double x, double y, double floor, double limit) {
    result.figures.push_back({name, x, y});
    const double base = std::max(y, floor);
    if (x / base <= limit) return;
    result.findings.push_back(
        {name, true,
         fmt::format("{:.4g} is {:.3g} times the benchmark's {:.4g} ({} allowed)", x, x / base, base, limit)});
  };
  constexpr std::array<double, 3> kMaximumLimits = {10, 5, 2};
  constexpr std::array<double, 3> kMeanLimits = {2, 1.5, 1.2};
  const auto at = static_cast<size_t>(level);
  test("mare", sides.tested.mare, sides.benchmark.mare, thresholds.floor, kMaximumLimits[at]);
  test("mere", sides.tested.Mere(), sides.benchmark.Mere(), thresholds.floor, kMeanLimits[at]);
  test("rmse", sides.tested.Rmse(), sides.benchmark.Rmse(), thresholds.floor, kMeanLimits[at]);
  test("small_errors", sides.tested.small_errors, sides.benchmark.small_errors, 1, 2);
  result.figures.push_back({"nonfinite", static_cast<double>(sides.wrong_nonfinite), 0});
  if (sides.wrong_nonfinite > 0) {
    result.findings.push_back(
        {"nonfinite", true, fmt::format("{} agree with neither golden nor benchmark", sides.wrong_nonfinite)});
  }
  return result;
}

}  // namespace dumpdiff
