#include "compare/rules/cann_rule.h"

#include <fmt/core.h>

#include "compare/rules/objections.h"

namespace dumpdiff {
namespace {

struct CannLimits {
  double rtol = 0;
  double atol = 0;
  double largest_error = 0;
};

// A type that the standard lacks takes the figures of its nearest kin, or must match exactly.
std::optional<CannLimits> CannLimitsOf(ElementType type) {
  switch (type) {
    case ElementType::kFloat16:
      return CannLimits{0x1p-9, 0x1p-9, 0.1};
    case ElementType::kBFloat16:
      return CannLimits{0x1p-6, 0x1p-6, 1};
    case ElementType::kFloat32:
    case ElementType::kFloat64:
      return CannLimits{0x1p-10, 0x1p-16, 0.01};
    case ElementType::kFloat8E4M3:
    case ElementType::kFloat8E4M3Fnuz:
    case ElementType::kHiFloat8:
      return CannLimits{0x1p-2, 0x1p-4, 1};
    case ElementType::kFloat8E5M2:
    case ElementType::kFloat8E5M2Fnuz:
      return CannLimits{0x1p-1, 0x1p-3, 0.1};
    default:
      return std::nullopt;
  }
}

std::string CannObjection(const Rule& rule, const Totals& totals) {
  return JoinObjections(
      ObjectionBeyond(totals.total / 100, rule, totals),
      totals.fail == 0 ? "" : fmt::format("{} over the error limit of {}", totals.fail, rule.test.hard_offset));
}

}  // namespace

Rule MakeCannRule(const RuleChoice& choice, ElementType golden, ElementType tested) {
  const std::optional<CannLimits> known = CannLimitsOf(CoarserOf(golden, tested));
  const CannLimits limits = known.value_or(CannLimits{});
  return {.test = {Formula::kGoldenScaled, choice.rtol.value_or(limits.rtol), choice.atol.value_or(limits.atol),
                   known ? 0.0 : 1.0, limits.largest_error},
          .match = {.infinities = true},
          .objection = known ? CannObjection : ObjectionToAny};
}

}  // namespace dumpdiff
