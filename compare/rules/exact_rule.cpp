#include "compare/rules/exact_rule.h"

#include "compare/rules/objections.h"

namespace dumpdiff {

Rule MakeExactRule(const RuleChoice& /*choice*/, ElementType /*golden*/, ElementType /*tested*/) {
  return {.match = {.infinities = true, .nans = true}, .objection = ObjectionToAny};
}

}  // namespace dumpdiff
