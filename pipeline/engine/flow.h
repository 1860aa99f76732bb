// The flow graph that every comparing command runs:
//
//   sources > prepare > cut into batches > limiter > compare > order, collect > format, compress > order, write
//
// Prepare, compare and format run on all cores. The limiter admits a batch when an earlier one has been written.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/engine/source.h"

namespace dumpdiff {

// Compressed parts of the two CSV files, to be appended in the order of arrival. No frame spans two runs.
struct Frames {
  std::string results;
  std::string mismatches;
};

struct Progress {
  size_t runs_done = 0;
  size_t runs = 0;
  size_t items_done = 0;  // of the run at hand
  size_t items = 0;
  std::string_view unit = "runs";
};

// Each is called in order and by one thread at a time. Any may be left empty.
struct FlowSinks {
  std::function<void(const Frames&)> write;
  // After the last frames of a run.
  std::function<void(RunSummary&)> run_done;
  std::function<void(const Progress&)> progress;
};

// What to do when a source cannot be prepared.
enum class BrokenSource { kThrow, kErrorRow };

std::vector<RunSummary> RunFlow(std::vector<std::unique_ptr<Source>> sources, const Judge& judge,
                                const FlowSinks& sinks, BrokenSource broken, const Baseline* baseline = nullptr);

}  // namespace dumpdiff
