// Does what a JobSpec asks for.
#pragma once

#include <string>
#include <vector>

#include "pipeline/job/job.h"

namespace dumpdiff {

struct JobPlan {
  JobSettings settings;
  Sources sources;  // none for a sweep or a merge, which find their own
  std::vector<std::string> warnings;
};

// Both are to be called in WithThreads. PlanJob refuses bad usage, and writes nothing.
JobPlan PlanJob(const JobSpec& spec);

// Compares, and writes the result folder. Only `cases` prints as it goes. Throws if the results cannot be written.
Outcome RunJob(const JobSpec& spec, JobPlan plan);

}  // namespace dumpdiff
