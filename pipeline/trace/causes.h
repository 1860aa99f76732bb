// Groups the wrong rows of a run into causes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/model/dataflow.h"

namespace dumpdiff {

// Gives the rows their roles and causes. `rows` has one for every value that is wrong or has outliers.
// A wrong row that is not traced has no role, and a cause by its symptom and kernel.
// `with_roles` may improve the symptoms once the roles are known, before the rows are grouped.
Tracing Trace(const Dataflow& flow, std::span<Row> rows, const std::function<void()>& with_roles = {});

// Counts the rows of each cause, adds the causes of rows that were not traced, and drops causes without rows.
// Returns the example of each cause.
std::vector<const Row*> CountCauses(std::span<const Row> rows, std::vector<Cause>& causes);

using Outputs = std::vector<const Value*>;

// What the `origins` share that none of their kernel's `passing` outputs does: a core, an edge, an offset, a loop
// value, or coming later. Each is a phrase such as "only on core 7".
std::vector<std::string> SharedTraits(const Outputs& origins, const Outputs& passing);

}  // namespace dumpdiff
