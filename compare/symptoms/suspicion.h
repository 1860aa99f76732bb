// When a tensor that passes its rule is a suspect. `inherited` is the share of the values that errors of the inputs
// could explain.
#pragma once

#include "compare/symptoms/evidence.h"
#include "compare/symptoms/symptom.h"

namespace dumpdiff {

// Whether the statistics show more than rounding, so that the elements are worth reading.
bool HintsAtSymptom(const Totals& totals, const ErrorScale& scale, double inherited);

bool MakesSuspect(Symptom symptom, const Evidence& evidence, double inherited);

}  // namespace dumpdiff
