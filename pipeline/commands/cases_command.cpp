#include <stdexcept>

#include "formats/text/strings.h"
#include "pipeline/cases/cases_job.h"
#include "pipeline/commands/job_arguments.h"

namespace dumpdiff {
namespace {

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (std::string_view list : lists) {
    while (!list.empty()) {
      if (const std::string_view item = Trim(TakeUntil(',', list)); !item.empty()) items.emplace_back(item);
    }
  }
  return items;
}

struct CasesArguments {
  CasesRequest request;
  std::string level;
  std::string dtype;
  std::string layout;
  bool visualize = false;
  std::string viz_dir = "viz_output";
  JobArguments job{"cases", "fa-v1"};

  CasesRequest Resolve() const {
    CasesRequest resolved = request;
    resolved.ids = SplitAtCommas(request.ids);
    resolved.case_files = SplitAtCommas(request.case_files);
    if (!request.case_files.empty() && !(dtype.empty() && layout.empty())) {
      throw std::runtime_error(
          "with --case_files, state Dtype and layout_q in the files instead of --dtype and --layout");
    }
    CaseOptions& options = resolved.options;
    options.keep_pypto_rule = true;
    options.level = ParseLevel(level);
    options.three_way |= options.level.has_value();
    options.dtype = ParseElementType(dtype);
    if (!dtype.empty() && !(options.dtype && IsFloat(*options.dtype))) {
      throw std::runtime_error(fmt::format("--dtype takes a float type such as fp16, bf16 or fp32, not {}", dtype));
    }
    options.layout = ParseLayout(layout);
    if (!layout.empty() && (!options.layout || IsPaged(*options.layout))) {
      throw std::runtime_error(fmt::format("--layout takes BNSD, BSND, BSH, SBH or TND, not {}", layout));
    }
    if (visualize) options.viz_dir = viz_dir.empty() ? "." : viz_dir;
    return resolved;
  }
};

Command CasesCommand() {
  const auto state = std::make_shared<CasesArguments>();
  CasesRequest& request = state->request;
  CaseOptions& options = request.options;
  return {
      "cases", "Check attention accuracy cases: the NPU's output against the CPU's golden and the GPU's error",
      "dumpdiff cases --dump_dir dump_output --compare_mode --fail_analysis",
      state->job.After({
          {"--dump_dir", &request.dump_dir, "Folder of case folders", "DIR"},
          {"--case_id", &request.ids, "Only these cases, separated by commas", "ID"},
          {"--compare_mode", &options.three_way, "Judge the NPU's error by the GPU's (three-way)"},
          {"--level", &state->level, "Three-way at a level of Ascend's precision standard", "LEVEL", false,
           LevelNames()},
          {"--dtype", &state->dtype, "The operator's type, where no case.json states it", "TYPE"},
          {"--layout", &state->layout, "BNSD, BSND, BSH, SBH or TND, where no case.json states it", "LAYOUT"},
          {"--load_gpu_dump", &options.gpu_dump, "Take this file as gpu_out of every selected case", "FILE"},
          {"--load_npu_dump", &options.npu_dump, "Take this file as npu_out of every selected case", "FILE"},
          {"--recompute-golden", &options.recompute_golden, "Compute the golden from q, k and v even if it is saved"},
          {"--verbose_diff", &options.verbose_diff, "Report every comparison and list every failing element"},
          {"--fail_analysis", &options.fail_analysis, "Say where failures lie: by batch, head, position and along D"},
          {"--visualize", &state->visualize, "Write heat maps of every case as PNG files"},
          {"--viz_dir", &state->viz_dir, "Folder for the heat maps", "DIR"},
          {"--report_interval", &request.report_interval, "Cases between interim tables; 0 for none", "N"},
          {"--case_files", &request.case_files, "TOML files of parameter lists: write their cases and check them",
           "FILE"},
          {"--backend", &request.backends, "Run COMMAND FOLDER NAME for each case; NAME is cpu, gpu or npu",
           "NAME=COMMAND"},
          {"--backend-timeout",
           &request.backend_timeout,
           "Time limit of one run of a backend",
           "SECONDS",
           false,
           {},
           {{0.001, 1e7}}},
      }),
      [state] { return RunCases(state->Resolve(), state->job.Resolve("--case_id")); }};
}

const CommandRegistration kCasesCommand(40, CasesCommand);

}  // namespace
}  // namespace dumpdiff
