// Equal values, whatever their types. NaN equals NaN, and 0 equals -0.
#pragma once

#include "compare/rules/rule.h"

namespace dumpdiff {

Rule MakeExactRule(const RuleChoice& choice, ElementType golden, ElementType tested);

}  // namespace dumpdiff
