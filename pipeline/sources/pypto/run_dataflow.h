// Replays the tasks of a run, to find who wrote the memory that each one reads.
#pragma once

#include <set>

#include "pipeline/sources/pypto/cause_sources.h"

namespace dumpdiff {

// `graphed_devices` gets the devices whose dumps fit dyn_topo.txt.
Dataflow DataflowOf(const DumpedRun& run, CauseSources& sources, std::set<std::optional<int64_t>>& graphed_devices);

}  // namespace dumpdiff
