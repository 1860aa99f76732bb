// The commands that write a result folder.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "pipeline/cli/command.h"
#include "pipeline/job/run_job.h"
#include "pipeline/job/sweep.h"
#include "pipeline/output/reports.h"
#include "pipeline/output/result_folder.h"

namespace dumpdiff {
namespace {

bool TakesColour(int descriptor) {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void PrintSummaryJson(const std::string& out) {
  const auto file = OrRefuse(InputFile::Open(JoinPath(out, kSummaryFileName)));
  const Bytes text = file->Content();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    Refuse("cannot write to standard output");
}

int RunAndAnnounce(JobSpec spec) {
  if (spec.no_out && (spec.out != JobSpec().out || spec.resume || spec.slurm > 0 || !spec.shard.empty()))
    Refuse("--no-out goes with none of --out, --resume, --shard and --slurm");
  spec.quiet |= spec.json;
  JobPlan plan = PlanJob(spec);
  if (spec.slurm > 0) {
    const int status = SweepOnSlurm(spec);
    if (spec.json) PrintSummaryJson(spec.out);
    return status;
  }
  std::optional<ScratchResults> scratch;
  if (spec.no_out) spec.out = scratch.emplace().Path();
  const Outcome outcome = RunJob(spec, std::move(plan));
  const TerminalStyle style{spec.no_out ? "" : spec.out, !spec.only.empty() || !spec.cause.empty(),
                            TakesColour(STDOUT_FILENO)};
  if (!spec.quiet) std::fputs(TerminalSummary(outcome, style).c_str(), stdout);
  if (spec.stats && !spec.json) std::fputs(StageTable(outcome.timing).c_str(), stdout);
  if (spec.json) PrintSummaryJson(spec.out);
  std::fflush(stdout);
  std::fputs(TerminalComplaints(outcome, TakesColour(STDERR_FILENO)).c_str(), stderr);
  return outcome.status.code;
}

Command JobCommand(JobKind kind, const char* summary, const char* example) {
  const auto spec = std::make_shared<JobSpec>(JobSpec{kind});
  return {std::string(NameOf(kind)), summary, example, AllArguments(*spec), [spec] {
            int status = kExitTrouble;
            WithThreads(spec->threads, [&] { status = RunAndAnnounce(*spec); });
            return status;
          }};
}

const CommandRegistration kVerifyCommand(10, [] {
  return JobCommand(JobKind::kVerify, "Compare the device dumps of a PyPTO run with its goldens",
                    "dumpdiff verify output/output_20260603_142935_123456_48211_host --out results");
});

const CommandRegistration kPassesCommand(20, [] {
  return JobCommand(
      JobKind::kPasses, "Compare the goldens before and after compiler passes, and name the first that changes a value",
      "dumpdiff passes output/output_20260603_142935_123456_48211_host --p InferParamIndex CodegenPreproc");
});

const CommandRegistration kDiffCommand(30, [] {
  return JobCommand(JobKind::kDiff, "Compare two tensor files, two folders of them, or two PyPTO runs",
                    "dumpdiff diff golden.npz tested.pt --map 'model.*=*' --rtol 1e-3");
});

const CommandRegistration kRepeatsCommand(35, [] {
  return JobCommand(JobKind::kRepeats, "Compare executions of the same work with each other, to find races",
                    "dumpdiff repeats try0 try1 try2");
});

const CommandRegistration kCasesCommand(40, [] {
  return JobCommand(JobKind::kCases,
                    "Check attention accuracy cases: the NPU's output against the CPU's golden and the GPU's error",
                    "dumpdiff cases --dump_dir dump_output --compare_mode --fail_analysis");
});

const CommandRegistration kSweepCommand(50, [] {
  return JobCommand(JobKind::kSweep, "Verify every PyPTO run and accuracy case below some folders",
                    "dumpdiff sweep /data/nightly --out results --baseline results --fail-on new");
});

const CommandRegistration kMergeCommand(51, [] {
  return JobCommand(JobKind::kMerge, "Join the shards of a sweep",
                    "dumpdiff merge shard-0 shard-1 shard-2 --out results");
});

}  // namespace
}  // namespace dumpdiff
