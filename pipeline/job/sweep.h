// `dumpdiff sweep` on one machine, and `dumpdiff merge`. Everything throws on trouble that ends the job.
#pragma once

#include <string>
#include <vector>

#include "pipeline/job/job.h"
#include "pipeline/job/job_spec.h"

namespace dumpdiff {

// Held for as long as a sweep, or the Slurm jobs that it submitted, may write to a folder.
inline constexpr std::string_view kSweepLockName = ".dumpdiff-sweep-lock";

Outcome Sweep(const JobSpec& spec, const JobSettings& settings);

// Rules and exit policy are the shards' own. A baseline, if `spec` names one, must be theirs.
Outcome MergeShards(JobSpec spec);

// The shard of each run. The largest goes first, each to the shard with the fewest bytes so far.
std::vector<size_t> DealShards(const std::vector<uint64_t>& bytes, size_t shards);

// A sweep keeps its finished runs in this folder inside --out, until its results are in place. So while the folder is
// there, the results beside it are not those of the last sweep.
std::string JournalOf(const std::string& out);

// Submits, waits, passes on what the merge printed, and returns its exit status. Throws if Slurm refuses a job.
int SweepOnSlurm(const JobSpec& spec);

}  // namespace dumpdiff
