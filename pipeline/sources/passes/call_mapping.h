// Which earlier call each later call stands for. Splitting a mix kernel gives its halves new call numbers.
#pragma once

#include <map>

#include "pipeline/sources/passes/links.h"

namespace dumpdiff {

// For two phases of leaves. A call that cannot be told from another is left out.
std::map<int64_t, int64_t> MapCalls(const PartLinks& part);

}  // namespace dumpdiff
