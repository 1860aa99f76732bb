#include "compare/rules/attention_rule.h"

#include <limits>

#include "compare/rules/objections.h"

namespace dumpdiff {
namespace {

std::string AttentionObjection(const Rule& rule, const Totals& totals) {
  return ObjectionBeyond(totals.total / 200, rule, totals);
}

Rule AttentionRule(Formula formula, double rtol, double atol) {
  constexpr double kNoHardLimit = std::numeric_limits<double>::infinity();
  return {
      .test = {formula, rtol, atol, 1, kNoHardLimit}, .match = {.infinities = true}, .objection = AttentionObjection};
}

}  // namespace

Rule MakeAttentionV1Rule(const RuleChoice& choice, ElementType /*golden*/, ElementType /*tested*/) {
  return AttentionRule(Formula::kLargerOfBothFloat32, choice.rtol.value_or(0.005), choice.atol.value_or(2.5e-5));
}

Rule MakeAttentionV2Rule(const RuleChoice& choice, ElementType golden, ElementType tested) {
  const bool bfloat16 = CoarserOf(golden, tested) == ElementType::kBFloat16;
  return AttentionRule(Formula::kTestedScaledFloat32, choice.rtol.value_or(bfloat16 ? 0x1p-7 : 0.005),
                       choice.atol.value_or(bfloat16 ? 1e-4 : 2.5e-5));
}

}  // namespace dumpdiff
