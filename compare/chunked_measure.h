#pragma once

#include "compare/statistics.h"
#include "compare/tolerance.h"
#include "compare/twin_check.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Cuts a pair into chunks of a few megabytes, measures them on all cores and adds them up. The cuts and the order of
// the sums depend on shapes and strides alone.
Statistics MeasureInChunks(const TensorView& golden, const TensorView& tested, const ElementTest& test,
                           TwinCheck* twin);

}  // namespace dumpdiff
