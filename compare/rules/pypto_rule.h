// PyPTO's rule: a few elements may be over the tolerance, but none over 128 times it, and none may be non-finite.
#pragma once

#include "compare/rules/rule.h"

namespace dumpdiff {

Rule MakePyptoRule(const RuleChoice& choice, ElementType golden, ElementType tested);

// How many elements may be over the tolerance.
int64_t PyptoOutlierBudget(const ElementTest& test, const Totals& totals);

}  // namespace dumpdiff
