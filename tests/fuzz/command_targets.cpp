// Whole commands on a small folder. They reach the parsers that have no entry of their own, and all that uses what
// the parsers return. An exception that is not the user's to mend escapes, and is a find.
#include <filesystem>
#include <vector>

#include "pipeline/cli/command.h"
#include "tests/fuzz/targets.h"

namespace dumpdiff::fuzz {
namespace {

Target CommandOnFiles(std::vector<const char*> arguments) {
  arguments.insert(arguments.begin(), "dumpdiff");
  arguments.insert(arguments.end(), {"--threads", "1"});
  return [arguments](std::string_view input) {
    const std::filesystem::path earlier = std::filesystem::current_path();
    std::filesystem::current_path(UnpackFiles(input));
    const int status = RunCommandLine(static_cast<int>(arguments.size()), arguments.data());
    std::filesystem::current_path(earlier);
    Require(status >= 0 && status <= 2, "the exit status is 0, 1 or 2");
  };
}

}  // namespace

Targets CommandTargets() {
  return {{"baseline", CommandOnFiles({"diff", "golden", "tested", "--baseline", "earlier"})},
          {"cases", CommandOnFiles({"cases", "--dump_dir", "cases"})},
          {"diff", CommandOnFiles({"diff", "golden", "tested"})},
          {"growth", CommandOnFiles({"diff", "golden", "tested", "--rule", "growth"})},
          {"saved_case", CommandOnFiles({"cases", "--dump_dir", "dump", "--recompute-golden"})},
          {"merge", CommandOnFiles({"merge", "shard0", "shard1"})},
          {"passes", CommandOnFiles({"passes", "run"})},
          {"verify", CommandOnFiles({"verify", "run"})}};
}

}  // namespace dumpdiff::fuzz
