#include "pipeline/job/job.h"

#include <tbb/info.h>

#include "compare/simd/vector_kernel.h"
#include "formats/io/file_stamp.h"
#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "pipeline/history/changes.h"
#include "pipeline/job/options.h"
#include "pipeline/judge/rulebook.h"
#include "pipeline/output/baseline_file.h"
#include "pipeline/output/progress_bar.h"
#include "pipeline/output/report_digest.h"
#include "pipeline/output/reports.h"

namespace dumpdiff {

JobSettings JobSettings::Of(const JobSpec& spec) {
  const std::string usual(spec.ulp ? "ulp" : UsualRuleOf(spec.kind));
  JobSettings settings{
      {.rule = {spec.rule.empty() ? usual : spec.rule, spec.rtol, spec.atol, spec.ulp, {}, spec.equal_nan}},
      {spec.strict, spec.min_coverage, spec.fail_on == "new"},
      WordsOf(spec, JudgingArguments)};
  if (const std::string why = ContradictionIn(settings.judging.rule); !why.empty()) Refuse("{}", why);
  if (!spec.rules.empty()) settings.judging.rules = OrRefuse(ReadRulesFile(spec.rules, settings.judging.rule));
  return settings;
}

std::vector<std::string> JobSettings::RuleWarnings(bool with_unused) const {
  if (!judging.rules) return {};
  std::vector<std::string> warnings = with_unused ? judging.rules->Unused() : std::vector<std::string>();
  for (std::string& warning : judging.rules->Expired()) warnings.push_back(std::move(warning));
  return warnings;
}

Job::Job(JobSpec spec, JobSettings settings)
    : spec_(std::move(spec)), settings_(std::move(settings)), started_(Now()), clock_(spec_.stats), folder_(spec_.out) {
  if (!spec_.baseline.empty() && !IsFirstNight(spec_.baseline, spec_.out))
    baseline_ = OrRefuse(ReadBaseline(spec_.baseline));
}

std::vector<RunSummary> Job::Compare(Sources sources, std::vector<RowSink*> sinks) {
  ProgressBar bar(!spec_.quiet);
  ReportDigest digest(sources.size());
  sinks.insert(sinks.begin(), {&bar, &digest});
  const Judge judge(settings_.judging, clock_);
  FlowContext context{judge, clock_, {}, spec_.only};
  if (spec_.io == "mmap") context.io.read_limit = 0;
  std::vector<RunSummary> runs;
  WithThreads(spec_.threads, [&] {
    runs = RunFlow(std::move(sources), context, {sinks, BaselineOrNull(), spec_.kind == JobKind::kSweep});
  });
  return runs;
}

Changes Job::VanishedRunsBesides(const std::vector<std::string>& identities) const {
  return baseline_ && spec_.only.empty() ? VanishedRuns(*baseline_, identities) : Changes();
}

// The command that looks at a cause writes to another folder, since the job's own may be the next night's baseline.
std::string Job::LookCommand(const RunSummary& run, const Cause& cause, std::vector<std::string> own_words) const {
  own_words.emplace(own_words.begin(), NameOf(spec_.kind));
  if (spec_.kind == JobKind::kCases) own_words.push_back("--case_id=" + run.name);
  std::vector<std::string> words = run.command.empty() ? own_words : run.command;
  words.insert(words.end(), settings_.rule_words.begin(), settings_.rule_words.end());
  const char* only = cause.first.starts_with('-') ? "--only=" : "--only ";
  return Printable(
      fmt::format("dumpdiff {} --out dumpdiff-look {}{}", ShellLine(words), only, ShellQuoted(cause.first)));
}

Outcome Job::Summarize(std::vector<RunSummary> runs, Changes vanished_runs, bool saw_every_run) {
  const StageClock::Scope reporting(clock_, Stage::kReport);
  Outcome outcome{std::string(NameOf(spec_.kind)), settings_.judging.rule, std::move(runs)};
  outcome.changes = std::move(vanished_runs);
  const std::vector<std::string> own_words = WordsOf(spec_, OwnArguments, {"--case_id"});
  ReportDigest digest(outcome.runs.size());  // stored runs were cut to the room that their own job had
  for (RunSummary& run : outcome.runs) {
    digest.EndRun(run);
    outcome.changes.Add(run.changes);
    for (Cause& cause : run.causes) cause.command = LookCommand(run, cause, own_words);
  }
  outcome.causes = JoinedCauses(outcome.runs);
  outcome.warnings = settings_.RuleWarnings(saw_every_run);
  if (baseline_) outcome.baseline = spec_.baseline;
  if (!baseline_ && !spec_.baseline.empty())
    outcome.warnings.push_back(fmt::format("no baseline: {} holds no results yet", spec_.baseline));
  outcome.status = ExitStatusOf(TotalCounts(outcome.runs), settings_.exit);
  return outcome;
}

void Job::Publish(Outcome& outcome) {
  {
    const StageClock::Scope reporting(clock_, Stage::kReport);
    WriteFile(folder_.Staged(kJunitFileName), JunitXml(outcome));
    WriteFile(folder_.Staged(kPageFileName), ReportPage(outcome));
  }
  Timing& timing = outcome.timing;
  timing.started = UtcText(started_);
  timing.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  timing.cpu_seconds = static_cast<double>(std::clock() - cpu_start_) / CLOCKS_PER_SEC;
  timing.threads = spec_.threads > 0 ? spec_.threads : tbb::info::default_concurrency();
  timing.simd_target = SimdTargetInUse();
  for (const StageInfo& info : kStages) {
    if (clock_.Enabled()) timing.stages.push_back({std::string(info.name), info.serial, clock_.Seconds(info.stage)});
  }
  WriteFile(folder_.Staged(kSummaryFileName), SummaryJson(outcome));
  folder_.Commit();
}

}  // namespace dumpdiff
