#include <stdexcept>

#include "pipeline/commands/job_arguments.h"
#include "pipeline/pypto/verify_source.h"

namespace dumpdiff {
namespace {

Command VerifyCommand() {
  struct State {
    RunPaths paths;
    JobArguments job{"verify", "pypto"};
  };
  const auto state = std::make_shared<State>();
  RunPaths& paths = state->paths;
  return {"verify", "Compare the device dumps of a PyPTO run with its goldens",
          "dumpdiff verify output/output_20260603_142935_123456_48211_host --out results",
          state->job.After({{"RUN", &paths.run, "The run folder"},
                            {"--dump_tensor_path", &paths.dumps, "Folder of dumps, instead of those in RUN", "DIR"},
                            {"--verify_path", &paths.verify, "Folder of goldens, instead of the one in RUN", "DIR"},
                            {"--profile", &paths.profile, "Profile, instead of the one in RUN", "FILE"},
                            MinCoverageArgument(state->job.Options())}),
          [state] {
            const JobOptions options = state->job.Resolve();
            Result<RunLayout> layout = FindRunLayout(state->paths);
            if (!layout) throw std::runtime_error(layout.error().message);
            std::vector<std::unique_ptr<Source>> sources;
            sources.push_back(MakeVerifySource(std::move(*layout)));
            return Announce(RunJob(std::move(sources), options), options);
          }};
}

const CommandRegistration kVerifyCommand(10, VerifyCommand);

}  // namespace
}  // namespace dumpdiff
