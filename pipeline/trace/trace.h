#pragma once

#include <vector>

#include "pipeline/trace/blame.h"

namespace dumpdiff {

// Gives the wrong rows of a run their roles and causes, and `summary` the causes and timelines. `held` has a row for
// every wrong item and every item with outliers, in order of items.
void TraceRun(const TracedRun& run, std::vector<Row>& held, RunSummary& summary);

}  // namespace dumpdiff
