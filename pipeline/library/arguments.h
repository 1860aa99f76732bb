// From what callers of the library pass to our own types. All throw std::invalid_argument.
#pragma once

#include "compare/rules/rule.h"
#include "dumpdiff/dumpdiff.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

TensorView CheckedView(const Buffer& buffer);
// Also takes complex numbers, which get a last axis of two.
Tensor CheckedTensor(Buffer buffer);
RuleChoice CheckedRuleChoice(const CompareOptions& options);

}  // namespace dumpdiff
