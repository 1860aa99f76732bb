// What would make a failing pair pass, as words to append to its reason. They may be empty.
#pragma once

#include <string>

#include "pipeline/model/pair.h"

namespace dumpdiff {

// The first wrong element, and the tolerance that would pass.
std::string ValueAdvice(const TensorView& golden, const TensorView& tested, const Comparison& comparison,
                        const std::vector<Offender>& offenders);

// The reshape or transpose of the tested tensor that makes the values match. A transpose is also a symptom.
std::string ShapeAdvice(const Tensor& golden, const Tensor& tested, const Rule& rule, Diagnosis& diagnosis);

// With no more digits than tell the values of the type apart.
std::string StoredValueText(Wide value, ElementType type);

}  // namespace dumpdiff
