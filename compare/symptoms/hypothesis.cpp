#include "compare/symptoms/hypothesis.h"

#include <fmt/core.h>

#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

constexpr double kEnoughExplained = 0.9;
// The share of the error that an idea must explain if it fits no parameter and leaves only noise.
constexpr double kEnoughIfNoneLeft = 0.5;

bool HoldsForMostProbes(const Hypothesis& hypothesis, const Evidence& evidence) {
  size_t misses = 0;
  for (const Probe& probe : evidence.probes) {
    misses += Accounts(hypothesis.predict(probe), probe, evidence.scale) ? 0 : 1;
    if (3 * misses > evidence.probes.size()) return false;
  }
  return true;
}

}  // namespace

bool Accounts(double predicted, const Probe& element, const ErrorScale& scale) {
  const double left = std::abs(element.tested - predicted);
  if (!std::isfinite(left)) return SameValue(predicted, element.tested);
  const double error = std::abs(element.tested - element.golden);
  return left <= scale.Significant(predicted, element.tested) + (std::isfinite(error) ? 0.05 * error : 0);
}

std::optional<Fit> TestHypothesis(const Hypothesis& hypothesis, const Evidence& evidence) {
  if (!HoldsForMostProbes(hypothesis, evidence)) return std::nullopt;
  const double per_unit = 1 / evidence.unit;
  double residual = 0;
  double beyond_rounding = 0;
  // Unexplained elements are counted as well as summed, since a few huge errors could carry a wrong idea.
  int64_t unaccounted = 0;
  WalkValues(evidence.golden, evidence.tested, evidence.ranges, [&](const ValueBlock& block) {
    for (size_t i = 0; i < block.golden.size(); ++i) {
      const Probe element{block.first + static_cast<int64_t>(i), block.golden[i], block.tested[i]};
      const double predicted = hypothesis.predict(element);
      const double left = std::abs(element.tested - predicted);
      const double square = std::isfinite(left) ? left * per_unit * left * per_unit : 0;
      residual += square;
      if (std::isfinite(left) && left <= evidence.scale.Rounding(predicted, element.tested)) continue;
      beyond_rounding += square;
      unaccounted += Accounts(predicted, element, evidence.scale) ? 0 : 1;
    }
    return 5 * unaccounted <= evidence.significant;
  });
  if (5 * unaccounted > evidence.significant) return std::nullopt;
  const double explained = beyond_rounding == 0 ? 1 : 1 - beyond_rounding / evidence.beyond_rounding;
  if (explained < (unaccounted == 0 && !hypothesis.fitted ? kEnoughIfNoneLeft : kEnoughExplained)) return std::nullopt;
  return Fit{explained, residual};
}

std::string AxisWords(size_t axis, size_t rank) {
  if (rank == 1) return "elements";
  if (axis + 1 == rank) return "columns";
  return axis + 2 == rank ? "rows" : fmt::format("slices of axis {}", axis);
}

}  // namespace dumpdiff
