// A test can be too weak to fail.
#pragma once

#include "compare/rules/rule.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Says so if the rule would also accept all zeros, or the golden's mean everywhere; else it is empty. `totals` are of a
// pair that passes. Without the golden's elements, a rule that allows outliers gets the benefit of the doubt.
std::string_view WeaknessOf(const Rule& rule, const Totals& totals, const TensorView* golden);

}  // namespace dumpdiff
