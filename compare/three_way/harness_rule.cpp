#include "compare/three_way/harness_rule.h"

#include <cmath>

#include "compare/three_way/triple_walk.h"

namespace dumpdiff {
namespace {

// The harness rounds its constants to float32.
struct HarnessThresholds {
  float small_value;
  float small_atol;
  double floor;
  std::array<float, 4> red_range;
};

HarnessThresholds HarnessThresholdsFor(ElementType precision) {
  if (precision == ElementType::kFloat16) return {1e-3F, 1e-3F, 0x1p-11, {1e-3F, 2e-3F, 5e-3F, 1e-2F}};
  if (precision == ElementType::kBFloat16) return {1e-7F, 4e-3F, 0x1p-8, {1e-3F, 2e-3F, 5e-3F, 1e-2F}};
  return {1e-6F, 0, 0, {1e-6F, 1e-5F, 1e-4F, 5e-4F}};
}

enum NonFiniteClass : uint8_t { kNanClass, kPlusInfinityClass, kMinusInfinityClass, kFiniteClass };

NonFiniteClass ClassOf(double value) {
  if (std::isfinite(value)) return kFiniteClass;
  if (std::isnan(value)) return kNanClass;
  return value > 0 ? kPlusInfinityClass : kMinusInfinityClass;
}

// d is |value - golden|, and r is d / |golden| where the golden is big.
struct HarnessSide {
  int64_t total = 0;
  int64_t big = 0;
  int64_t small_errors = 0;
  int64_t balance = 0;
  std::array<int64_t, 4> over_red{};
  std::array<int64_t, 4> golden_in_class{};
  std::array<int64_t, 4> class_errors{};
  std::array<int64_t, 4> unexcused{};  // class errors that the benchmark does not make in the same place
  double big_d_max = 0;
  double big_d_sum = 0;
  double r_max = 0;
  double r_sum = 0;
  double r_squares = 0;
  double d_squares = 0;
  double signed_sum = 0;

  // `as_benchmark` says that the benchmark's value is of the same class.
  template <typename Real>
  void Add(const HarnessThresholds& thresholds, Real golden, Real value, bool as_benchmark) {
    if (!std::isfinite(golden) || !std::isfinite(value)) {
      ++golden_in_class[ClassOf(golden)];
      if (ClassOf(golden) != ClassOf(value)) {
        ++class_errors[ClassOf(golden)];
        ++class_errors[ClassOf(value)];
        // The 1 that stands in below would be a huge error of the benchmark, and allow as much everywhere.
        if (as_benchmark) value = golden;
        if (!as_benchmark) ++unexcused[ClassOf(std::isfinite(value) ? golden : value)];
      }
      if (!std::isfinite(golden)) golden = 1;
      if (!std::isfinite(value)) value = 1;
    }
    const Real d = std::abs(value - golden);
    ++total;
    balance += static_cast<int>(value > golden) - static_cast<int>(value < golden);
    signed_sum += value - golden;
    d_squares += static_cast<double>(d) * d;
    if (std::abs(golden) <= thresholds.small_value && d > thresholds.small_atol) ++small_errors;
    if (std::abs(golden) < thresholds.small_value) return;
    const double r = d / std::abs(golden);
    ++big;
    big_d_max = std::max<double>(big_d_max, d);
    big_d_sum += d;
    r_max = std::max(r_max, r);
    r_sum += r;
    r_squares += r * r;
    for (size_t i = 0; i < over_red.size(); ++i) over_red[i] += static_cast<int>(r > thresholds.red_range[i]);
  }

  void Merge(const HarnessSide& other) {
    for (const auto count :
         {&HarnessSide::total, &HarnessSide::big, &HarnessSide::small_errors, &HarnessSide::balance}) {
      this->*count += other.*count;
    }
    for (const auto sum : {&HarnessSide::big_d_sum, &HarnessSide::r_sum, &HarnessSide::r_squares,
                           &HarnessSide::d_squares, &HarnessSide::signed_sum}) {
      this->*sum += other.*sum;
    }
    for (const auto counts :
         {&HarnessSide::over_red, &HarnessSide::golden_in_class, &HarnessSide::class_errors, &HarnessSide::unexcused}) {
      for (size_t i = 0; i < over_red.size(); ++i) (this->*counts)[i] += (other.*counts)[i];
    }
    big_d_max = std::max(big_d_max, other.big_d_max);
    r_max = std::max(r_max, other.r_max);
  }

  static double Per(double amount, int64_t count) { return count == 0 ? NAN : amount / static_cast<double>(count); }
  double MeanR() const { return Per(r_sum, big); }
  double Rmse() const { return std::sqrt(Per(d_squares, total)); }

  std::vector<std::pair<std::string_view, double>> Named() const {
    const int64_t small = total - big;
    return {{"total_big_num", big},
            {"total_big_ratio", Per(big, total)},
            {"err_w1_num", over_red[0]},
            {"err_w1_ratio", Per(over_red[0], big)},
            {"err_k1_num", over_red[1]},
            {"err_k1_ratio", Per(over_red[1], big)},
            {"err_k5_num", over_red[2]},
            {"err_k5_ratio", Per(over_red[2], big)},
            {"err_h1_num", over_red[3]},
            {"err_h1_ratio", Per(over_red[3], big)},
            {"diff_big_max", big_d_max},
            {"diff_big_avg", Per(big_d_sum, big)},
            {"diff_big_sum", big_d_sum},
            {"diff_big_ratio_max", r_max},
            {"diff_big_ratio_avg", MeanR()},
            {"diff_big_ratio_rmse", std::sqrt(Per(r_squares, total))},
            {"total_small_num", small},
            {"total_small_ratio", Per(small, total)},
            {"err_small_num", small_errors},
            {"err_small_ratio", small == 0 && small_errors > 0 ? INFINITY : Per(small_errors, small)},
            {"num_total_nan", golden_in_class[kNanClass]},
            {"err_total_nan", class_errors[kNanClass]},
            {"num_total_inf", golden_in_class[kPlusInfinityClass]},
            {"err_total_inf", class_errors[kPlusInfinityClass]},
            {"num_total_ninf", golden_in_class[kMinusInfinityClass]},
            {"err_total_ninf", class_errors[kMinusInfinityClass]},
            {"diff_rmse", Rmse()},
            {"rst_eb", std::abs(balance)},
            {"diff_eb", signed_sum}};
  }
};

struct HarnessSides {
  HarnessSide tested;
  HarnessSide benchmark;

  void Merge(const HarnessSides& other) {
    tested.Merge(other.tested);
    benchmark.Merge(other.benchmark);
  }
};

template <typename Real>
HarnessSides SumHarnessSides(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                             ElementType precision) {
  const HarnessThresholds thresholds = HarnessThresholdsFor(precision);
  const auto as_computed = [precision](ElementType stored, double value) {
    const bool widened = precision == ElementType::kFloat16 && stored != precision;
    return static_cast<Real>(widened ? RoundTo(precision, value) : value);
  };
  return SumTriples<HarnessSides>(golden, benchmark, tested, [&](HarnessSides& sides, double g, double b, double t) {
    const Real of_tested = as_computed(tested.type, t);
    const Real of_benchmark = as_computed(benchmark.type, b);
    sides.tested.Add(thresholds, static_cast<Real>(g), of_tested, ClassOf(of_tested) == ClassOf(of_benchmark));
    sides.benchmark.Add(thresholds, static_cast<Real>(g), of_benchmark, true);
  });
}

std::vector<Finding> HarnessFindings(const HarnessSide& tested, const HarnessSide& benchmark, double floor) {
  std::vector<Finding> findings;
  const auto test_ratio = [&](std::string_view token, double x, double y, double factor) {
    if (x > factor * y) {
      findings.push_back({token, true, fmt::format("{:.4g} is over {} times the benchmark's {:.4g}", x, factor, y)});
    } else if (x > y) {
      findings.push_back({token, false, fmt::format("{:.4g} is over the benchmark's {:.4g}", x, y)});
    }
  };
  const auto test_classes = [&](std::string_view token, std::initializer_list<NonFiniteClass> classes) {
    bool worse = false;
    int64_t x = 0;
    int64_t y = 0;
    for (const NonFiniteClass one : classes) {
      worse = worse || tested.unexcused[one] > 0;
      x += tested.class_errors[one];
      y += benchmark.class_errors[one];
    }
    if (x > 0)
      findings.push_back({token, worse,
                          fmt::format("{} differ from the golden, and {} in the benchmark{}", x, y,
                                      worse && x <= y ? ", in other places" : "")});
  };
  test_ratio("diff_big_ratio_max", tested.r_max, std::max(benchmark.r_max, floor), 10);
  test_ratio("diff_big_ratio_avg", tested.MeanR(), std::max(benchmark.MeanR(), floor), 2);
  test_ratio("err_small_num", tested.small_errors, benchmark.small_errors, 2);
  test_ratio("diff_rmse", tested.Rmse(), std::max(benchmark.Rmse(), floor), 2);
  test_classes("err_total_nan", {kNanClass});
  test_classes("err_total_inf", {kPlusInfinityClass, kMinusInfinityClass});
  return findings;
}

}  // namespace

ThreeWayResult ApplyHarnessRule(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                                ElementType precision) {
  // The harness works in float32, which would throw away what a float64 tensor is there for.
  const bool wide = std::max({BytesOf(golden.type), BytesOf(benchmark.type), BytesOf(tested.type)}) > sizeof(float);
  const HarnessSides sides = wide ? SumHarnessSides<double>(golden, benchmark, tested, precision)
                                  : SumHarnessSides<float>(golden, benchmark, tested, precision);
  ThreeWayResult result{.rule = "three-way"};
  result.findings = HarnessFindings(sides.tested, sides.benchmark, HarnessThresholdsFor(precision).floor);
  const auto of_benchmark = sides.benchmark.Named();
  for (const auto& [name, value] : sides.tested.Named()) {
    result.figures.push_back({name, value, of_benchmark[result.figures.size()].second});
  }
  return result;
}

}  // namespace dumpdiff
