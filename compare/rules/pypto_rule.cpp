#include "compare/rules/pypto_rule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace dumpdiff {
namespace {

double PyptoTolerance(ElementType tested) {
  if (tested == ElementType::kFloat32 || tested == ElementType::kFloat64) return 1e-3;
  return IsFloat(tested) || tested == ElementType::kBool || tested == ElementType::kInt4 ? 1e-2 : 0;
}

std::string PyptoObjection(const Rule& rule, const Totals& totals) {
  const int64_t budget = PyptoOutlierBudget(rule.test, totals);
  const int64_t nonfinite = rule.WrongNonFinite(totals);
  std::vector<std::string> parts;
  if (totals.warn > budget) {
    parts.push_back(
        fmt::format("{} of {} elements over the tolerance ({} allowed)", totals.warn, totals.total, budget));
  }
  if (totals.fail > 0) parts.push_back(fmt::format("{} over the hard limit", totals.fail));
  if (nonfinite > 0) parts.push_back(fmt::format("{} with a non-finite difference", nonfinite));
  return parts.empty() ? "" : fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

Rule MakePyptoRule(const RuleChoice& choice, ElementType /*golden*/, ElementType tested) {
  const double tolerance = PyptoTolerance(tested);
  return {.test = {Formula::kMeanScaled, choice.rtol.value_or(tolerance), choice.atol.value_or(tolerance), 128},
          .objection = PyptoObjection};
}

int64_t PyptoOutlierBudget(const ElementTest& test, const Totals& totals) {
  const auto counted = static_cast<double>(totals.total - totals.both_zero);
  const auto budget = static_cast<int64_t>(std::min(counted * std::min(test.rtol, test.atol), 0x1p62));
  return budget > 0 ? budget : std::min<int64_t>(16, static_cast<int64_t>(std::sqrt(counted)) / 2);
}

}  // namespace dumpdiff
