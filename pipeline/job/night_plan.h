// Sets a job's runs against the history: which is which, which are lost, and which night this is.
#pragma once

#include "pipeline/engine/source.h"
#include "pipeline/history/baseline.h"

namespace dumpdiff {

struct NightPlan {
  std::optional<int64_t> number;            // see FlowOptions
  std::vector<const RunHistory*> left_out;  // runs that the job was not asked about, whose history goes on as it is
};

// For a job that is given one run. It loses none.
NightPlan PlanNightOfOneRun(const Baseline& baseline, Source& source);

// For a job that looks for its runs. A source whose tested side is gone is replaced by one that says so. If the job
// `sees_all` runs, a source is appended for each run of the history that is not there.
NightPlan PlanNight(const Baseline& baseline, const Judge& judge, bool sees_all, Sources& sources);

}  // namespace dumpdiff
