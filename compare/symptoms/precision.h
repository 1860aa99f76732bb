// Symptoms of lost precision. They can be smaller than honest rounding, so each needs a signature that rounding lacks.
#pragma once

#include <optional>

#include "compare/symptoms/evidence.h"
#include "compare/symptoms/symptom.h"

namespace dumpdiff {

// A tensor that passes needs more proof than one that is known to be wrong.
std::optional<Diagnosis> AsTruncated(const Evidence& evidence, bool passes);
std::optional<Diagnosis> AsFlushed(const Evidence& evidence, bool passes);
std::optional<Diagnosis> AsNarrowed(const Evidence& evidence);

// Whether one of these is worth looking for. It reads at most a few elements.
bool HintsAtLostPrecision(const TensorView& golden, const TensorView& tested, const Totals& totals,
                          const ErrorScale& scale);

}  // namespace dumpdiff
