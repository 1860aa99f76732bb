#include "pipeline/commands/job_arguments.h"
#include "pipeline/passes/passes_source.h"

namespace dumpdiff {
namespace {

int RunPasses(PassRequest request, const std::vector<std::string>& verify_paths, JobOptions options) {
  if (!verify_paths.empty()) request.folders = verify_paths;
  if (RuleChoice& rule = options.judge.rule; rule.name == "pypto") {
    rule.rtol = rule.rtol.value_or(kPassTolerance);
    rule.atol = rule.atol.value_or(kPassTolerance);
  }
  std::vector<StepFindings> findings;
  options.conclude = [&](Outcome& outcome) { outcome.extra.emplace_back("passes", FindingsJson(findings)); };
  std::vector<std::unique_ptr<Source>> sources;
  sources.push_back(MakePassesSource(std::move(request), findings));
  return Announce(RunJob(std::move(sources), options), options);
}

Command PassesCommand() {
  struct State {
    PassRequest request;
    std::vector<std::string> verify_paths;
    JobArguments job{"passes", "pypto"};
  };
  const auto state = std::make_shared<State>();
  PassRequest& request = state->request;
  return {
      "passes", "Compare the goldens before and after compiler passes, and name the first that changes a value",
      "dumpdiff passes output/output_20260603_142935_123456_48211_host --p InferParamIndex CodegenPreproc",
      state->job.After(
          {{"RUN", &request.folders, "A run or verify folder, or two of them"},
           {"--p", &request.passes, "Two passes (default: each saved phase and the next)", "PASS", false, {}, {}, 2},
           {"--verify_path",
            &state->verify_paths,
            "One or two verify folders, instead of RUN",
            "DIR",
            false,
            {},
            {},
            -1},
           {"--func", &request.functions, "Only these function paths", "NAME", false, {}, {}, -1}}),
      [state] { return RunPasses(state->request, state->verify_paths, state->job.Resolve()); }};
}

const CommandRegistration kPassesCommand(20, PassesCommand);

}  // namespace
}  // namespace dumpdiff
