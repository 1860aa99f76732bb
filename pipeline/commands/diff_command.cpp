#include <stdexcept>

#include "pipeline/commands/job_arguments.h"
#include "pipeline/commands/read_arguments.h"
#include "pipeline/diff/diff_source.h"

namespace dumpdiff {
namespace {

struct DiffState {
  DiffRequest request;
  std::vector<std::string> maps;
  std::string level;
  ReadArguments read;
  JobArguments job{"diff", "allclose"};
};

int RunDiff(const DiffState& state) {
  JobOptions options = state.job.Resolve();
  DiffRequest request = state.request;
  request.out = options.out;
  request.read = state.read.Resolve();
  for (const std::string& text : state.maps) {
    Result<NameMap> map = NameMap::Parse(text);
    if (!map) throw std::runtime_error(map.error().message);
    request.maps.push_back(std::move(*map));
  }
  if (!state.level.empty() && request.benchmark.empty()) throw std::runtime_error("--level needs --benchmark");
  request.three_way.level = ParseLevel(state.level);
  ThreeWayLog log;
  request.log = &log;
  options.conclude = [&](Outcome& outcome) { log.AddTo(outcome); };
  std::vector<std::unique_ptr<Source>> sources;
  sources.push_back(MakeDiffSource(std::move(request)));
  return Announce(RunJob(std::move(sources), options), options);
}

Command DiffCommand() {
  const auto state = std::make_shared<DiffState>();
  DiffRequest& request = state->request;
  return {"diff", "Compare two tensor files, two folders of them, or two PyPTO runs",
          "dumpdiff diff golden.npz tested.pt --map 'model.*=*' --rtol 1e-3",
          state->job.After(state->read.After(
              {{"GOLDEN", &request.golden, "The file or folder that is right", "", true},
               {"TESTED", &request.tested, "The file or folder to check", "", true},
               {"--map", &state->maps, "Rename tensors; each * carries its text over; may be repeated", "FROM=TO"},
               {"--benchmark", &request.benchmark, "Judge the error by that of this third file or folder", "PATH"},
               {"--level", &state->level, "With --benchmark: a level of Ascend's precision standard", "LEVEL", false,
                LevelNames()}})),
          [state] { return RunDiff(*state); }};
}

const CommandRegistration kDiffCommand(30, DiffCommand);

}  // namespace
}  // namespace dumpdiff
