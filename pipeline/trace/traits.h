#pragma once

#include <string>
#include <vector>

#include "pipeline/model/dataflow.h"

namespace dumpdiff {

using Outputs = std::vector<const Value*>;

// What the `origins` share that none of their kernel's `passing` outputs does: a core, an edge, an offset, a loop
// value, or coming later. Each is a phrase such as "only on core 7".
std::vector<std::string> SharedTraits(const Outputs& origins, const Outputs& passing);

}  // namespace dumpdiff
