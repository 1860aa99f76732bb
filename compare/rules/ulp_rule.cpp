#include "compare/rules/ulp_rule.h"

#include "compare/rules/objections.h"

namespace dumpdiff {

Rule MakeUlpRule(const RuleChoice& choice, ElementType golden, ElementType tested) {
  const ElementType type = CoarserOf(golden, tested);
  // One step of a boolean is the opposite value.
  const bool booleans = golden == ElementType::kBool && tested == ElementType::kBool;
  ElementTest test{.atol = booleans ? 0 : choice.ulp.value_or(1)};
  if (IsFloat(type)) {
    test.formula = Formula::kUlp;
    test.ulp_type = type;
  }
  return {.test = test, .match = {.infinities = true}, .objection = ObjectionToAny};
}

}  // namespace dumpdiff
