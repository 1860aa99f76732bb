#include "pipeline/report/comparison_job.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <cstdio>
#include <ctime>

#include "compare/simd/vector_kernel.h"
#include "formats/io/output_file.h"
#include "formats/io/zstd_frames.h"
#include "pipeline/report/progress_bar.h"
#include "pipeline/report/result_folder.h"
#include "pipeline/report/result_rows.h"
#include "pipeline/report/summary_json.h"
#include "pipeline/report/terminal.h"
#include "pipeline/rulebook/rulebook.h"

namespace dumpdiff {
namespace {

int ThreadsFor(int asked) { return asked > 0 ? asked : tbb::info::default_concurrency(); }

std::string UtcNow() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  gmtime_r(&now, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

class Stopwatch {
 public:
  Timing Read(const StageClock& clock, int threads) const {
    Timing timing{started_, std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(),
                  static_cast<double>(std::clock() - cpu_start_) / CLOCKS_PER_SEC, threads, SimdTargetInUse()};
    for (const StageInfo& info : kStages) {
      if (clock.Enabled()) timing.stages.push_back({std::string(info.name), info.serial, clock.Seconds(info.stage)});
    }
    return timing;
  }

 private:
  std::string started_ = UtcNow();
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::clock_t cpu_start_ = std::clock();
};

std::vector<RunSummary> WriteRows(std::vector<std::unique_ptr<Source>> sources, const Judge& judge,
                                  const JobOptions& options, const ResultFolder& folder) {
  OutputFile results(folder.Staged(kResultsFileName));
  OutputFile mismatches(folder.Staged(kMismatchesFileName));
  ProgressBar bar(!options.quiet);
  const FlowSinks sinks{.write =
                            [&](const Frames& frames) {
                              results.Write(frames.results);
                              mismatches.Write(frames.mismatches);
                            },
                        .run_done = options.run_done,
                        .progress = [&](const Progress& progress) { bar.Show(progress); }};
  sinks.write({CompressFrame(ResultHeaderLine()), CompressFrame(MismatchHeaderLine())});
  std::vector<RunSummary> runs;
  WithThreads(options.threads, [&] { runs = RunFlow(std::move(sources), judge, sinks, options.broken); });
  results.Close();
  mismatches.Close();
  return runs;
}

}  // namespace

void WithThreads(int threads, const std::function<void()>& work) {
  if (threads == 0) return work();
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute(work);
}

Outcome RunJob(std::vector<std::unique_ptr<Source>> sources, const JobOptions& options) {
  const Stopwatch stopwatch;
  StageClock clock(options.stats);
  const Judge judge(options.judge, clock);
  ResultFolder folder(options.out);
  Outcome outcome{options.command, options.judge.rule, WriteRows(std::move(sources), judge, options, folder)};
  outcome.status = ExitStatusOf(TotalCounts(outcome.runs), options.exit);
  if (options.judge.rules) outcome.warnings = options.judge.rules->Warnings();
  if (options.conclude) options.conclude(outcome);
  outcome.timing = stopwatch.Read(clock, ThreadsFor(options.threads));
  WriteFile(folder.Staged(kSummaryFileName), SummaryJson(outcome));
  folder.Commit();
  return outcome;
}

int Announce(const Outcome& outcome, const JobOptions& options) {
  if (!options.quiet) std::fputs(TerminalSummary(outcome, options.out).c_str(), stdout);
  if (options.stats) std::fputs(StageTable(outcome.timing).c_str(), stdout);
  std::fflush(stdout);
  std::fputs(TerminalComplaints(outcome).c_str(), stderr);
  return outcome.status.code;
}

}  // namespace dumpdiff
