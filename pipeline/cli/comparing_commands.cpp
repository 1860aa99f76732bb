// The commands that write a result folder.
#include <cstdio>

#include "pipeline/cli/command.h"
#include "pipeline/job/run_job.h"
#include "pipeline/job/sweep.h"
#include "pipeline/output/reports.h"

namespace dumpdiff {
namespace {

int RunAndAnnounce(const JobSpec& spec) {
  JobPlan plan = PlanJob(spec);
  if (spec.slurm > 0) return SweepOnSlurm(spec);
  const Outcome outcome = RunJob(spec, std::move(plan));
  if (!spec.quiet) std::fputs(TerminalSummary(outcome, spec.out, !spec.only.empty()).c_str(), stdout);
  if (spec.stats) std::fputs(StageTable(outcome.timing).c_str(), stdout);
  std::fflush(stdout);
  std::fputs(TerminalComplaints(outcome).c_str(), stderr);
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
