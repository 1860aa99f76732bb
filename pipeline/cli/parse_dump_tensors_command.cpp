#include <cstdio>

#include "formats/text/strings.h"
#include "pipeline/cli/command.h"
#include "pipeline/engine/flow.h"
#include "pipeline/model/outcome.h"
#include "pipeline/tools/standin/script_reports.h"

namespace dumpdiff {
namespace {

Command ParseDumpTensorsCommand() {
  struct State {
    std::string dumps;
    std::string verify;
    int threads = 0;
  };
  const auto state = std::make_shared<State>();
  return {"parse_dump_tensors",
          "Stand in for PyPTO's parse_dump_tensors.py: its flags, files and columns",
          "dumpdiff parse_dump_tensors --dump_tensor_path run/dump_tensor_48211/device_0 --verify_path run/verify",
          {{"--dump_tensor_path", &state->dumps, "Folder of dumps, searched recursively", "DIR", true},
           {"--verify_path", &state->verify, "Folder of goldens, which also gets the report", "DIR"},
           ThreadsArgument(state->threads)},
          [state] {
            ScriptReport report;
            WithThreads(state->threads, [&] { report = WriteDumpReport(state->dumps, state->verify); });
            for (const std::string& warning : report.summary.warnings) {
              std::fputs(fmt::format("dumpdiff: warning: {}\n", Printable(warning)).c_str(), stderr);
            }
            for (const RowBrief& row : report.summary.first_errors) {
              std::fputs(fmt::format("dumpdiff: error: {}\n", Printable(row.reason)).c_str(), stderr);
            }
            const Counts& counts = report.summary.counts;
            fmt::print("{} pass, {} fail, {} skip, {} error. The report is {}\n", counts.pass, counts.fail, counts.skip,
                       counts.error, Printable(report.path));
            return kExitPassed;
          }};
}

const CommandRegistration kParseDumpTensorsCommand(90, ParseDumpTensorsCommand);

}  // namespace
}  // namespace dumpdiff
