// The symptoms that are left when no pattern holds.
#pragma once

#include <optional>

#include "compare/symptoms/evidence.h"
#include "compare/symptoms/symptom.h"

namespace dumpdiff {

Diagnosis DescribeNonFinite(const TensorView& golden, const TensorView& tested, const Statistics& statistics);
std::optional<Diagnosis> AsSparse(const Evidence& evidence);
std::optional<Diagnosis> AsNoise(const Evidence& evidence);
Diagnosis AsUnknown(const Evidence& evidence);

// "; explains 99.8% of the error"
std::string ExplainedWords(double share, const Evidence& evidence);

}  // namespace dumpdiff
