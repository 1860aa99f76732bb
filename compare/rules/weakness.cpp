#include "compare/rules/weakness.h"

#include <cmath>

#include "compare/measure.h"

namespace dumpdiff {
namespace {

bool AcceptsByMeasuring(const Rule& rule, const TensorView& golden, double constant) {
  // One row stands for all, unless it is long.
  constexpr int64_t kLongestRowSampled = int64_t{1} << 16;
  const bool by_rows = !golden.shape.empty() && golden.shape.back() <= kLongestRowSampled;
  const std::vector<float> row(by_rows ? golden.shape.back() : 1, static_cast<float>(constant));
  TensorView everywhere = TensorView::Dense(row.data(), ElementType::kFloat32, golden.shape);
  std::fill(everywhere.strides.begin(), everywhere.strides.end() - (by_rows ? 1 : 0), 0);
  return rule.Objection(Measure(golden, everywhere, rule.test)).empty();
}

bool Accepts(const Rule& rule, const Totals& totals, const TensorView* golden, double constant) {
  const auto outcome = [&](Wide extreme) {
    const auto value = static_cast<double>(extreme);
    return TestElement(rule.test, value, constant, std::abs(value - constant));
  };
  const ElementOutcome low = outcome(totals.golden.min);
  const ElementOutcome high = outcome(totals.golden.max);
  if (low.over_hard_limit || high.over_hard_limit) return false;
  if (!low.over_tolerance && !high.over_tolerance) return true;
  // So many elements at least are over the tolerance, or the golden's variance would be smaller.
  const auto count = static_cast<double>(totals.total);
  const auto squares =
      static_cast<double>(totals.golden_squares - constant * (2 * totals.golden.sum - constant * count));
  const double tolerance = std::max(low.tolerance, high.tolerance);
  const double outliers = (squares - count * tolerance * tolerance) / std::pow(std::max(low.error, high.error), 2);
  if (golden == nullptr || rule.test.formula == Formula::kUlp || !(outliers < count / 40)) return false;
  Totals hoped = totals;
  hoped.warn = std::max<int64_t>(static_cast<int64_t>(std::max(outliers, 0.0)), 1);
  return rule.Objection(hoped).empty() && AcceptsByMeasuring(rule, *golden, constant);
}

}  // namespace

std::string_view WeaknessOf(const Rule& rule, const Totals& totals, const TensorView* golden) {
  // For a golden that is all zeros, or all one value, that is simply the right answer.
  if (totals.nonfinite > 0 || totals.golden.zeros == totals.total) return {};
  if (Accepts(rule, totals, golden, 0)) return "a weak test: the tolerance would also accept all zeros";
  if (totals.golden.min < totals.golden.max && Accepts(rule, totals, golden, *totals.golden.Mean()))
    return "a weak test: the tolerance would also accept the golden's mean everywhere";
  return {};
}

}  // namespace dumpdiff
