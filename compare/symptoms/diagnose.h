#pragma once

#include "compare/rules/rule.h"
#include "compare/symptoms/symptom.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Says how `tested` is wrong; `statistics` are those of the same pair and rule. A tensor that passes the rule gets a
// symptom only if it is a suspect, and its elements are read only if its statistics hint at that.
Diagnosis Diagnose(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics);

}  // namespace dumpdiff
