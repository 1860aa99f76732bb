// At most so many values of the coarser type apart; one, unless the user says otherwise.
#pragma once

#include "compare/rules/rule.h"

namespace dumpdiff {

Rule MakeUlpRule(const RuleChoice& choice, ElementType golden, ElementType tested);

}  // namespace dumpdiff
