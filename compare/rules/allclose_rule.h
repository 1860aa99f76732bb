// The formula and tolerances of torch.testing.assert_close, by the coarser type. Floats of one byte get one ULP.
#pragma once

#include "compare/rules/rule.h"

namespace dumpdiff {

Rule MakeAllcloseRule(const RuleChoice& choice, ElementType golden, ElementType tested);

}  // namespace dumpdiff
