// The two revisions of the FlashAttention harness's two-way rule: 99.5% of the elements are within the tolerance.
// Unlike there, a NaN or a mismatched infinity always fails the tensor.
#pragma once

#include "compare/rules/rule.h"

namespace dumpdiff {

Rule MakeAttentionV1Rule(const RuleChoice& choice, ElementType golden, ElementType tested);
Rule MakeAttentionV2Rule(const RuleChoice& choice, ElementType golden, ElementType tested);

}  // namespace dumpdiff
