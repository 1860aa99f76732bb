#include <cstdio>

#include "formats/text/strings.h"
#include "pipeline/cli/command.h"
#include "pipeline/engine/flow.h"
#include "pipeline/output/reports.h"
#include "pipeline/sources/passes/passes_source.h"
#include "pipeline/tools/standin/script_reports.h"
#include "pipeline/tools/standin/side_files.h"

namespace dumpdiff {
namespace {

int RunPassCompare(const PassRequest& request, const PassReportOptions& options, int threads) {
  ScriptReport report;
  WithThreads(threads, [&] { report = WritePassReport(request, options); });
  const Counts& counts = report.summary.counts;
  fmt::print("{} pass, {} fail, {} skip, {} error\nThe report is {}\n", Grouped(counts.pass), Grouped(counts.fail),
             Grouped(counts.skip), Grouped(counts.error), Printable(report.path));
  std::fflush(stdout);
  std::fputs(TerminalComplaints({.runs = {report.summary}}).c_str(), stderr);
  return kExitPassed;
}

Command PassCompareCommand() {
  struct State {
    PassRequest request;
    PassReportOptions options{kPassTolerance, kPassTolerance, kScriptDetailRows};
    int threads = 0;
  };
  const auto state = std::make_shared<State>();
  PassRequest& request = state->request;
  PassReportOptions& options = state->options;
  return {"pass_compare",
          "Stand in for PyPTO's pass_compare.py: its flags, report and exit status",
          "dumpdiff pass_compare --p InferParamIndex CodegenPreproc --verify_path output/output_20260603_142935/verify",
          {{"--p", &request.passes, "The two passes", "PASS", true, {}, {}, 2},
           {"--verify_path", &request.folders, "The verify folder, or one for each pass", "DIR", true, {}, {}, -1},
           {"--func", &request.functions, "Only these function paths", "NAME", false, {}, {}, -1},
           {"--rtol", &options.rtol, "Relative tolerance", "X", false, {}, {{0, 1e300}}},
           {"--atol", &options.atol, "Absolute tolerance", "X", false, {}, {{0, 1e300}}},
           {"--topk", &options.detail_rows, "Elements of each kind in a DETAIL file", "N", false, {}, {{0, 1e9}}},
           ThreadsArgument(state->threads)},
          [state] { return RunPassCompare(state->request, state->options, state->threads); }};
}

const CommandRegistration kPassCompareCommand(91, PassCompareCommand);

}  // namespace
}  // namespace dumpdiff
