#include "compare/rules/allclose_rule.h"

#include <utility>

#include "compare/rules/objections.h"
#include "compare/rules/ulp_rule.h"

namespace dumpdiff {
namespace {

// PyTorch's default rtol and atol for the type.
std::pair<double, double> TorchTolerances(ElementType type) {
  switch (type) {
    case ElementType::kFloat16:
      return {1e-3, 1e-5};
    case ElementType::kBFloat16:
      return {1.6e-2, 1e-5};
    case ElementType::kFloat32:
      return {1.3e-6, 1e-5};
    case ElementType::kFloat64:
      return {1e-7, 1e-7};
    default:
      return {0, 0};
  }
}

}  // namespace

Rule MakeAllcloseRule(const RuleChoice& choice, ElementType golden, ElementType tested) {
  const ElementType type = CoarserOf(golden, tested);
  if (IsFloat(type) && BytesOf(type) == 1 && !choice.rtol && !choice.atol) return MakeUlpRule({}, golden, tested);
  const auto [rtol, atol] = TorchTolerances(type);
  return {.test = {Formula::kGoldenScaled, choice.rtol.value_or(rtol), choice.atol.value_or(atol)},
          .match = {.infinities = true},
          .objection = ObjectionToAny};
}

}  // namespace dumpdiff
