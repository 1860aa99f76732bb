// A sweep as a Slurm job array, with a merge that depends on it. All share one file system.
#pragma once

#include "pipeline/job/job_spec.h"

namespace dumpdiff {

// Submits, waits, passes on what the merge printed, and returns its exit status. Throws if Slurm refuses a job.
int SweepOnSlurm(const JobSpec& spec);

}  // namespace dumpdiff
