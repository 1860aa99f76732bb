// The ways to find an operation's counterpart, from the surest to the least sure. Each leaves earlier links alone,
// unless it says so. They use the index only, never the values: those are what is being checked.
#pragma once

#include <map>

#include "pipeline/sources/passes/links.h"

namespace dumpdiff {

// By the numbers that passes keep: magics of tensors, raw tensors and operations.
void LinkByNumbers(const PartLinks& part);

// Into leaves, whose numbers are those of their first user: along the inputs and readers of what is linked already.
void LinkByStructure(const PartLinks& part);

// Two compilations of one kernel may number its inputs and outputs in another order. Relinks those by their use.
void RelinkArguments(const PartLinks& part);

// Relinks each write that saves a half-written tensor to an earlier file in the same state, if there is one.
void LinkOrderedWrites(const PartLinks& part);

// New views, copies and reshapes hold the values of their neighbours.
void LinkThroughCopies(const PartLinks& part);

// The earlier call that each later call stands for: splitting a mix kernel gives its halves new call numbers.
// Both phases are of leaves. A call that cannot be told from another is left out.
std::map<int64_t, int64_t> MapCalls(const PartLinks& part);

}  // namespace dumpdiff
