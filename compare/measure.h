#pragma once

#include <vector>

#include "compare/statistics.h"
#include "compare/tolerance.h"
#include "compare/twin_check.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// All statistics of two views of one shape, in one pass. A large pair uses every core and little memory; the number of
// threads never changes a digit. Where it can, it also advances `twin`, which the caller then finishes.
Statistics Measure(const TensorView& golden, const TensorView& tested, const ElementTest& test,
                   TwinCheck* twin = nullptr);

// The statistics of one tensor.
SideTotals MeasureAlone(const TensorView& tensor);

// Whether two views have the same type, shape and bytes.
bool Identical(const TensorView& a, const TensorView& b);

}  // namespace dumpdiff
