#pragma once

#include <functional>

#include "compare/rules/rule.h"
#include "compare/symptoms/symptom.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// What the caller knows beyond the two tensors.
struct Circumstances {
  // The largest error of the operation's inputs, as a share of their RMS. It is asked for only if it matters.
  std::function<double()> inherited_error;
  std::string_view axes;  // a letter of BNSDHT for each
};

// For a tensor whose inputs are not known, and may have been rounded the other way in any 16-bit type.
inline double UnknownInheritedError() { return 0x1p-7; }

// False if Diagnose would not go through the elements.
bool MayHaveSymptom(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics);

// Says where and how `tested` is wrong; `statistics` are those of the same pair and rule. A tensor that passes the rule
// gets a symptom only if it is a suspect, and its elements are read only if its statistics hint at that.
Diagnosis Diagnose(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics,
                   const Circumstances& circumstances = {});

}  // namespace dumpdiff
