// Groups the wrong rows of a run into causes.
#pragma once

#include <span>
#include <vector>

#include "pipeline/model/dataflow.h"

namespace dumpdiff {

// Gives the rows their roles and causes. `rows` has one for every value that is wrong or has outliers.
Tracing Trace(const Dataflow& flow, std::span<Row> rows);

// Counts the rows of each cause, gives a cause to wrong rows that were not traced, and drops causes without rows.
// Returns the example of each cause.
std::vector<const Row*> CountCauses(std::span<Row> rows, std::vector<Cause>& causes);

}  // namespace dumpdiff
