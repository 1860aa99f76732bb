#include <stdexcept>

#include "formats/text/strings.h"
#include "pipeline/commands/job_arguments.h"
#include "pipeline/nightly/slurm.h"
#include "pipeline/nightly/sweep.h"
#include "pipeline/report/baseline_file.h"

namespace dumpdiff {
namespace {

constexpr int kMostShards = 100000;

struct SweepArguments {
  SweepOptions sweep;
  std::string shard;
  int slurm = 0;
  std::vector<std::string> sbatch;
  JobArguments job{"sweep", "pypto"};
};

void ParseShard(std::string_view text, SweepOptions& sweep) {
  std::string_view rest = text;
  const std::optional<uint64_t> shard = ParseUnsigned(TakeUntil('/', rest));
  const std::optional<uint64_t> shards = ParseUnsigned(rest);
  if (!shard || !shards || *shard >= *shards || *shards > kMostShards) {
    throw std::runtime_error(fmt::format("--shard '{}' is not I/N with I from 0 to N-1, such as 0/4", text));
  }
  sweep.shard = *shard;
  sweep.shards = *shards;
}

int SubmitSweep(const SweepArguments& arguments, const JobOptions& options) {
  if (!arguments.shard.empty()) throw std::runtime_error("--slurm makes the shards itself; leave out --shard");
  for (const std::string& root : arguments.sweep.roots) {
    if (!IsFolder(root))
      throw std::runtime_error(fmt::format("looked for runs below {}: there is no such folder", root));
  }
  std::vector<std::string_view> except = {"--slurm", "--sbatch", "--out", "--quiet"};
  if (!options.baseline.empty() && IsFirstNight(options.baseline, options.out)) except.emplace_back("--baseline");
  return SweepOnSlurm({static_cast<size_t>(arguments.slurm), arguments.sbatch, arguments.job.Words(except), options.out,
                       options.quiet});
}

int RunSweep(SweepArguments& arguments) {
  const JobOptions options = arguments.job.Resolve();
  if (arguments.slurm > 0) return SubmitSweep(arguments, options);
  if (!arguments.sbatch.empty()) throw std::runtime_error("--sbatch needs --slurm");
  if (!arguments.shard.empty()) ParseShard(arguments.shard, arguments.sweep);
  return Announce(Sweep(arguments.sweep, options), options);
}

Command SweepCommand() {
  const auto state = std::make_shared<SweepArguments>();
  return {"sweep", "Verify every PyPTO run and accuracy case below some folders",
          "dumpdiff sweep /data/nightly --out results --baseline results --fail-on new",
          state->job.After(
              {{"ROOT", &state->sweep.roots, "Folders to search", "", true},
               {"--resume", &state->sweep.resume, "Keep the runs that an earlier sweep into --out finished"},
               {"--shard", &state->shard, "Take only share I of N, counted from 0", "I/N"},
               {"--slurm",
                &state->slurm,
                "Run as N shards on Slurm, merge them and wait",
                "N",
                false,
                {},
                {{1, kMostShards}}},
               {"--sbatch", &state->sbatch, "An option for sbatch, as --sbatch=--time=30; may be repeated", "OPTION"},
               MinCoverageArgument(state->job.Options())}),
          [state] { return RunSweep(*state); }};
}

Command MergeCommand() {
  struct State {
    std::vector<std::string> folders;
    JobOptions options;
    std::string fail_on = "any";
  };
  const auto state = std::make_shared<State>();
  JobOptions& options = state->options;
  return {"merge",
          "Join the shards of a sweep",
          "dumpdiff merge shard-0 shard-1 shard-2 --out results",
          {{"DIR", &state->folders, "The --out folders of all shards", "", true},
           {"--out", &options.out, "Folder for the results", "DIR"},
           {"--baseline", &options.baseline, "Refuse shards that were not compared with this", "DIR"},
           FailOnArgument(state->fail_on),
           {"--strict", &options.exit.strict, "As for sweep, even if the shards ran without it"},
           ThreadsArgument(options.threads),
           {"--quiet", &options.quiet, "Print only warnings and errors"}},
          [state] {
            state->options.exit.only_new_failures = state->fail_on == "new";
            return Announce(MergeShards(state->folders, state->options), state->options);
          }};
}

const CommandRegistration kSweepCommand(50, SweepCommand);
const CommandRegistration kMergeCommand(51, MergeCommand);

}  // namespace
}  // namespace dumpdiff
