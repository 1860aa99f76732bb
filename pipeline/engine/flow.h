// The flow graph that every comparing command runs:
//
//   list > group by call-op magic > map > decode, pair > add exec times > compare > order > zstd CSV
//                                                                                  \> merge, trace
//
// Only ordering and writing are serial. One limiter bounds the runs that are open, another the batches of items.
#pragma once

#include <functional>
#include <vector>

#include "pipeline/engine/source.h"
#include "pipeline/model/row_sink.h"

namespace dumpdiff {

struct Baseline;

struct FlowOptions {
  std::vector<RowSink*> sinks;
  const Baseline* baseline = nullptr;
  std::optional<int64_t> night;         // its number; without one, that follows from each source's own sighting
  bool survives_broken_source = false;  // one that cannot be listed is then an ERROR row, and not a Refusal
};

std::vector<RunSummary> RunFlow(Sources sources, const FlowContext& context, const FlowOptions& options = {});
RunSummary RunFlow(std::unique_ptr<Source> source, const FlowContext& context, const FlowOptions& options = {});

// Runs `work` with that many threads, or for 0 with all cores that a CPU quota allows; with fewer if the system
// refuses to start them.
void WithThreads(int threads, const std::function<void()>& work);

}  // namespace dumpdiff
