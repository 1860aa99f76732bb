// The `cases` command: all cases of a dump folder, or of files of parameters.
#pragma once

#include <string>
#include <vector>

#include "pipeline/engine/source.h"
#include "pipeline/job/job_spec.h"
#include "pipeline/model/run_summary.h"

namespace dumpdiff {

// Refuses bad usage.
Sources CaseSourcesOf(const JobSpec& spec, std::vector<std::string>& warnings);

// Writes fail_analysis.txt, or removes an earlier job's.
void SaveFailureAnalyses(const std::string& out, const std::vector<RunSummary>& runs);

}  // namespace dumpdiff
