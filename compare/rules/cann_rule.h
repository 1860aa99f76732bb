// CANN's mixed tolerance: 99% of the elements are within the tolerance, and no error is over a fixed limit.
#pragma once

#include "compare/rules/rule.h"

namespace dumpdiff {

Rule MakeCannRule(const RuleChoice& choice, ElementType golden, ElementType tested);

}  // namespace dumpdiff
