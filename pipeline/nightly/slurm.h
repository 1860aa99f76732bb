// A sweep as a Slurm job array, with a merge that depends on it. All share one file system.
#pragma once

#include <string>
#include <vector>

namespace dumpdiff {

struct SlurmSweep {
  size_t shards = 1;
  std::vector<std::string> sbatch_options;
  std::vector<std::string> sweep_words;  // for each shard, without --shard and --out
  std::string out;
  bool quiet = false;
};

// Submits, waits, passes on what the merge printed, and returns its exit status. Throws if Slurm refuses a job.
int SweepOnSlurm(const SlurmSweep& sweep);

}  // namespace dumpdiff
