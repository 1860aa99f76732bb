// Tells the operations that a pass changed from those that only read their results.
#pragma once

#include <map>
#include <vector>

#include "formats/pypto/program.h"
#include "pipeline/engine/causes.h"
#include "pipeline/passes/value_changes.h"

namespace dumpdiff {

struct StepChanges {
  std::vector<ValueChange> values;  // of each operation after the step
  std::map<size_t, Row*> rows;      // of those changed beyond the tolerance
};

// Gives the rows their roles and causes, and appends the causes. `program` may be null.
void TraceStep(const PassStep& step, const StepChanges& changes, const Program* program, std::vector<Cause>& causes);

}  // namespace dumpdiff
