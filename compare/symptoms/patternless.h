// The symptoms that are left when no idea predicts the elements. They describe the error as a whole.
#pragma once

#include <optional>

#include "compare/symptoms/evidence.h"
#include "compare/symptoms/symptom.h"

namespace dumpdiff {

Diagnosis DescribeNonFinite(const TensorView& golden, const TensorView& tested, const Statistics& statistics);
std::optional<Diagnosis> AsSparse(const Evidence& evidence);
// Noise, low precision, a missing or extra term, or unrelated values.
std::optional<Diagnosis> AsRandomError(const Evidence& evidence);
Diagnosis AsUnknown(const Evidence& evidence);

// Whether no error is more than rounding could do to one element.
bool IsWithinNoisePeaks(const Evidence& evidence);

}  // namespace dumpdiff
