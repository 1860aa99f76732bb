#include "pipeline/report/comparison_job.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <cstdio>
#include <stdexcept>

#include "compare/simd/vector_kernel.h"
#include "formats/io/file_stamp.h"
#include "formats/io/zstd_frames.h"
#include "formats/text/strings.h"
#include "pipeline/report/baseline_file.h"
#include "pipeline/report/junit.h"
#include "pipeline/report/page_budget.h"
#include "pipeline/report/progress_bar.h"
#include "pipeline/report/report_page.h"
#include "pipeline/report/result_rows.h"
#include "pipeline/report/summary_json.h"
#include "pipeline/report/terminal.h"
#include "pipeline/rulebook/rulebook.h"

namespace dumpdiff {
namespace {

int ThreadsFor(int asked) { return asked > 0 ? asked : tbb::info::default_concurrency(); }

std::optional<Baseline> BaselineFor(const JobOptions& options) {
  if (options.baseline.empty()) return std::nullopt;
  if (IsFirstNight(options.baseline, options.out)) return std::nullopt;
  Result<Baseline> baseline = ReadBaseline(options.baseline);
  if (!baseline) throw std::runtime_error(baseline.error().message);
  return std::move(*baseline);
}

// It writes to another folder, because the job's own may be the next night's baseline.
std::string LookCommand(const JobOptions& options, const RunSummary& run, const Cause& cause) {
  std::vector<std::string> words = run.command;
  if (words.empty()) {
    words = options.own_words;
    words.insert(words.begin(), options.command);
    if (!options.run_flag.empty()) words.push_back(options.run_flag + '=' + run.name);
  }
  words.insert(words.end(), options.rule_words.begin(), options.rule_words.end());
  const char* only = cause.first.starts_with('-') ? "--only=" : "--only ";
  return Printable(
      fmt::format("dumpdiff {} --out dumpdiff-look {}{}", ShellLine(words), only, ShellQuoted(cause.first)));
}

}  // namespace

std::vector<std::string> RuleWarnings(const JudgeOptions& judge, bool with_unused) {
  if (!judge.rules) return {};
  std::vector<std::string> warnings = with_unused ? judge.rules->Unused() : std::vector<std::string>();
  for (std::string& warning : judge.rules->Expired()) warnings.push_back(std::move(warning));
  return warnings;
}

RowFiles::RowFiles(const std::string& folder)
    : results_(JoinPath(folder, kResultsFileName)), mismatches_(JoinPath(folder, kMismatchesFileName)) {
  Write(CompressFrame(ResultHeaderLine()), CompressFrame(MismatchHeaderLine()));
}

void RowFiles::Write(std::string_view results, std::string_view mismatches) {
  results_.Write(results);
  mismatches_.Write(mismatches);
}

void RowFiles::Close() {
  results_.Close();
  mismatches_.Close();
}

Job::Job(const JobOptions& options)
    : options_(options),
      started_(Now()),
      clock_(options.stats),
      judge_(options.judge, clock_),
      folder_(options.out),
      baseline_(BaselineFor(options)) {}

std::vector<RunSummary> Job::Compare(std::vector<std::unique_ptr<Source>> sources, FlowSinks sinks) {
  ProgressBar bar(!options_.quiet);
  PageBudget budget(sources.size());
  sinks.progress = [&](const Progress& progress) { bar.Show(progress); };
  sinks.run_done = [&, then = std::move(sinks.run_done)](RunSummary& run) {
    budget.Trim(run);
    if (options_.run_done) options_.run_done(run);
    if (then) then(run);
  };
  std::vector<RunSummary> runs;
  WithThreads(options_.threads,
              [&] { runs = RunFlow(std::move(sources), judge_, sinks, options_.broken, BaselineOrNull()); });
  return runs;
}

Changes Job::VanishedRunsBesides(const std::vector<std::string>& identities) const {
  return baseline_ && options_.judge.only.empty() ? VanishedRuns(*baseline_, identities) : Changes();
}

Timing Job::TimingSoFar() const {
  Timing timing{UtcText(started_), std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(),
                static_cast<double>(std::clock() - cpu_start_) / CLOCKS_PER_SEC, ThreadsFor(options_.threads),
                SimdTargetInUse()};
  for (const StageInfo& info : kStages) {
    if (clock_.Enabled()) timing.stages.push_back({std::string(info.name), info.serial, clock_.Seconds(info.stage)});
  }
  return timing;
}

Outcome Job::Conclude(std::vector<RunSummary> runs, Changes vanished_runs, bool saw_every_run) {
  Outcome outcome{options_.command, options_.judge.rule, std::move(runs)};
  {
    const StageClock::Scope reporting(clock_, Stage::kReport);
    outcome.changes = std::move(vanished_runs);
    PageBudget budget(outcome.runs.size());
    for (RunSummary& run : outcome.runs) {
      budget.Trim(run);
      outcome.changes.Add(run.changes);
      for (Cause& cause : run.causes) cause.command = LookCommand(options_, run, cause);
    }
    outcome.causes = JoinedCauses(outcome.runs);
    outcome.warnings = RuleWarnings(options_.judge, saw_every_run);
    if (baseline_) outcome.baseline = options_.baseline;
    if (!baseline_ && !options_.baseline.empty()) {
      outcome.warnings.push_back(fmt::format("no baseline: {} holds no results yet", options_.baseline));
    }
    outcome.status = ExitStatusOf(TotalCounts(outcome.runs), options_.exit);
    if (options_.conclude) options_.conclude(outcome);
    WriteFile(folder_.Staged(kJunitFileName), JunitXml(outcome));
    WriteFile(folder_.Staged(kPageFileName), ReportPage(outcome));
  }
  const int64_t runs_resumed = outcome.timing.runs_resumed;
  outcome.timing = TimingSoFar();
  outcome.timing.runs_resumed = runs_resumed;
  WriteFile(folder_.Staged(kSummaryFileName), SummaryJson(outcome));
  folder_.Commit();
  return outcome;
}

void WithThreads(int threads, const std::function<void()>& work) {
  if (threads == 0) return work();
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(threads).execute(work);
}

Outcome RunJob(std::vector<std::unique_ptr<Source>> sources, const JobOptions& options) {
  Job job(options);
  std::vector<std::string> identities(sources.size());
  std::transform(sources.begin(), sources.end(), identities.begin(),
                 [](const auto& source) { return source->Identity(); });
  RowFiles files(job.StagingFolder());
  std::vector<RunSummary> runs = job.Compare(
      std::move(sources), {.write = [&](const Frames& frames) { files.Write(frames.results, frames.mismatches); }});
  files.Close();
  return job.Conclude(std::move(runs), job.VanishedRunsBesides(identities));
}

int Announce(const Outcome& outcome, const JobOptions& options) {
  if (!options.quiet) std::fputs(TerminalSummary(outcome, options.out, !options.judge.only.empty()).c_str(), stdout);
  if (options.stats) std::fputs(StageTable(outcome.timing).c_str(), stdout);
  std::fflush(stdout);
  std::fputs(TerminalComplaints(outcome).c_str(), stderr);
  return outcome.status.code;
}

}  // namespace dumpdiff
