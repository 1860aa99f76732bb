// Who reads whose values in the phase after a pass, so that changes can be traced to where they begin.
#pragma once

#include <span>

#include "pipeline/model/dataflow.h"
#include "pipeline/sources/passes/value_changes.h"

namespace dumpdiff {

// Appends a step for each operation whose values may have changed. `changes` and `items` are by operation.
void AddStepToDataflow(const PassStep& step, std::span<const ValueChange> changes, std::span<const size_t> items,
                       Dataflow& flow);

}  // namespace dumpdiff
