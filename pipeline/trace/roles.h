// Gives each wrong value its role, and the value at which its error begins.
//
// Say step 1 writes A wrongly from right inputs, and step 2 reads A and writes B. 1's output is an origin and its own
// root. 2's input takes the root of its writer, and 2's output that of its input.
// A value that passes with outliers is a root too, but has a role only if it explains a wrong one.
#pragma once

#include <vector>

#include "pipeline/model/dataflow.h"

namespace dumpdiff {

// The lineage of each value.
std::vector<Lineage> TraceRoles(const Dataflow& flow);

}  // namespace dumpdiff
