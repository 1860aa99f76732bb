#include "formats/text/strings.h"
#include "pipeline/cli/command.h"
#include "pipeline/output/reports.h"
#include "pipeline/tools/demo/demo_run.h"

namespace dumpdiff {
namespace {

struct DemoArguments {
  std::string folder;
  std::string size = std::string(DemoSizes().front().name);
  int steps = 0;
  bool clean = false;
  std::vector<std::string> faults;
  DemoOptions options;
};

void RefuseFolderInUse(const std::string& folder) {
  bool empty = true;
  if (Directory(folder).List([&](std::string_view, bool) { empty = false; }) && !empty) {
    Refuse("{} is not empty; name a new folder for the demo run", folder);
  }
}

int RunDemo(DemoArguments arguments) {
  DemoOptions& options = arguments.options;
  for (const DemoSize& size : DemoSizes()) {
    if (size.name == arguments.size) options.size = size;
  }
  if (arguments.steps > 0) options.size.steps = arguments.steps;
  options.reuse_buffers = options.quirks;
  const int64_t last = options.size.steps - 1;
  if (arguments.faults.empty() && !arguments.clean) {
    arguments.faults = {fmt::format("scaled:matmul0:{}:1", last / 3), fmt::format("nonfinite:gelu0:{}:0", last),
                        fmt::format("zero_tail:add0::{}", (options.size.columns - 1) / options.size.tile),
                        fmt::format("repeated:scale0:{}:2", 2 * last / 3)};
  }
  for (const std::string& text : arguments.faults) options.faults.push_back(OrRefuse(ParsePlantedFault(text)));
  RefuseFolderInUse(arguments.folder);
  const int64_t dumps = WriteDemoRun(arguments.folder, options);
  fmt::print("Wrote a simulated run of {} dumps.\n", Grouped(dumps));
  for (const std::string& fault : arguments.faults) fmt::print("  planted: {}\n", Printable(fault));
  fmt::print("Next: dumpdiff verify {}\n", Printable(ShellQuoted(arguments.folder)));
  return kExitPassed;
}

Command DemoCommand() {
  const auto state = std::make_shared<DemoArguments>();
  std::vector<std::string> sizes;
  for (const DemoSize& size : DemoSizes()) sizes.emplace_back(size.name);
  RunOptions& run = state->options.run;
  return {
      "demo",
      "Write a simulated PyPTO run with planted faults",
      "dumpdiff demo demo-run --size nightly --fault scaled:matmul0:1:1",
      {{"DIR", &state->folder, "A new or empty folder", "", true},
       {"--size", &state->size, "From 0.4 MB (tiny) to 1.7 GB (nightly)", "NAME", false, sizes},
       {"--steps", &state->steps, "Loop iterations, instead of the size's", "N", false, {}, {{1, 1e6}}},
       {"--fault", &state->faults, "Plant this instead of the usual four; may be repeated",
        "KIND:STAGE[:STEPS[:TILES]]"},
       {"--clean", &state->clean, "Plant no fault"},
       {"--quirks", &state->options.quirks,
        "As real runs may: reused buffers, late dumps, reshaping copies, mix kernels"},
       {"--generation", &run.generation, "Header generation", "N", false, {}, {{1, 4}}},
       {"--night", &run.night, "Changes pid, addresses, cores and times, but no value", "N", false, {}, {{0, 1000}}}},
      [state] { return RunDemo(*state); }};
}

const CommandRegistration kDemoCommand(70, DemoCommand);

}  // namespace
}  // namespace dumpdiff
