#include "pipeline/job/job.h"

#include <tbb/parallel_invoke.h>
#include <tbb/task_arena.h>

#include "compare/simd/vector_kernel.h"
#include "formats/io/file_stamp.h"
#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "pipeline/job/options.h"
#include "pipeline/judge/growth.h"
#include "pipeline/judge/repeats.h"
#include "pipeline/judge/rulebook.h"
#include "pipeline/output/baseline_file.h"
#include "pipeline/output/progress_bar.h"
#include "pipeline/output/report_digest.h"
#include "pipeline/output/reports.h"

namespace dumpdiff {

void NameBaseline(const std::string& folder, Outcome& outcome) {
  const auto repeats_first_night = [](const RunSummary& run) { return run.changes.repeats_first_night; };
  if (outcome.runs.empty() || !std::ranges::all_of(outcome.runs, repeats_first_night)) {
    outcome.baseline = folder;
  } else {
    outcome.warnings.push_back(fmt::format("no baseline: these are the inputs of the first night in {}", folder));
  }
}

JobSettings JobSettings::Of(const JobSpec& spec) {
  const std::string usual(spec.ulp ? "ulp" : UsualRuleOf(spec.kind));
  JobSettings settings{
      {.rule = {spec.rule.empty() ? usual : spec.rule, spec.rtol, spec.atol, spec.ulp, {}, spec.equal_nan}},
      {spec.strict, spec.min_coverage, spec.fail_on == "new"},
      WordsOf(spec, JudgingArguments)};
  if (JudgeOptions& judging = settings.judging; judging.rule.name == kRoundingRuleName) {
    judging.rule.name = "allclose";
    judging.allows_rounding = !spec.rtol && !spec.atol;
  }
  if (JudgeOptions& judging = settings.judging; judging.rule.name == kGrowthRuleName) {
    if (spec.kind != JobKind::kDiff) Refuse("the rule 'growth' is for `diff` of two recordings");
    if (spec.rtol || spec.atol || spec.ulp || !spec.level.empty())
      Refuse("the rule 'growth' takes no tolerance and no --level");
    judging.rule.name = "allclose";
    judging.by_growth = true;
  }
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
  if (spec_.baseline.empty() || IsFirstNight(spec_.baseline, spec_.out)) return;
  baseline_ = OrRefuse(ReadBaseline(spec_.baseline));
  const std::string out = CanonicalPath(spec_.out);
  const std::string baseline = CanonicalPath(spec_.baseline);
  baseline_->is_replaced = out == baseline || out.starts_with(JoinPath(baseline, kSlurmFolderName));
}

std::vector<RunSummary> Job::Compare(Sources sources, std::vector<RowSink*> sinks) {
  ProgressBar bar(!spec_.quiet);
  ReportDigest digest(sources.size());
  sinks.insert(sinks.begin(), {&bar, &digest});
  FlowContext context{judge_, clock_, {}, spec_.only, spec_.cause};
  if (spec_.io == "mmap") context.io.read_limit = 0;
  return RunFlow(std::move(sources), context, {sinks, BaselineOrNull(), night_.number, spec_.kind == JobKind::kSweep});
}

const NightPlan& Job::Recall(Sources& sources) {
  if (!baseline_) return night_;
  if (spec_.kind != JobKind::kSweep && spec_.kind != JobKind::kCases)
    return night_ = PlanNightOfOneRun(*baseline_, *sources.front());
  return night_ = PlanNight(*baseline_, judge_, spec_.case_ids.empty(), sources);
}

// The command that looks at a cause writes to another folder, since the job's own may be the next night's baseline.
std::string Job::LookCommand(const RunSummary& run, const Cause& cause, std::vector<std::string> own_words) const {
  own_words.emplace(own_words.begin(), NameOf(spec_.kind));
  if (spec_.kind == JobKind::kCases) own_words.push_back("--case_id=" + run.name + '/');
  std::vector<std::string> words = run.command.empty() ? own_words : run.command;
  words.insert(words.end(), settings_.rule_words.begin(), settings_.rule_words.end());
  return Printable(fmt::format("dumpdiff {} --out dumpdiff-look --cause {}", ShellLine(words), ShellQuoted(cause.id)));
}

Outcome Job::Summarize(std::vector<RunSummary> runs, bool saw_every_run) {
  const StageClock::Scope reporting(clock_, Stage::kReport);
  Outcome outcome{std::string(NameOf(spec_.kind)), settings_.judging.rule, std::move(runs)};
  if (settings_.judging.allows_rounding) outcome.rule.name = kRoundingRuleName;
  if (settings_.judging.by_growth) outcome.rule.name = kGrowthRuleName;
  const std::vector<std::string> own_words = WordsOf(spec_, OwnArguments, {"--case_id"});
  ReportDigest digest(outcome.runs.size());
  for (RunSummary& run : outcome.runs) {
    // A sweep's runs may be stored ones, which were cut to the room that their own job had.
    if (spec_.kind == JobKind::kSweep) digest.Shorten(run);
    outcome.changes.Add(run.changes);
    for (Cause& cause : run.causes) cause.command = LookCommand(run, cause, own_words);
  }
  outcome.causes = JoinedCauses(outcome.runs);
  outcome.warnings = settings_.RuleWarnings(saw_every_run);
  const bool sets_limits =
      (!spec_.rule.empty() && !settings_.judging.by_growth) || spec_.rtol || spec_.atol || spec_.ulp;
  if (sets_limits && (!spec_.benchmark.empty() || spec_.three_way || !spec_.level.empty())) {
    outcome.warnings.emplace_back(
        "--rule, --rtol, --atol and --ulp do not decide a three-way verdict; an entry of --rules does, for its "
        "tensors");
  }
  if (!baseline_ && !spec_.baseline.empty()) {
    outcome.warnings.push_back(fmt::format("no baseline: {} holds no results yet", spec_.baseline));
  }
  if (baseline_) NameBaseline(spec_.baseline, outcome);
  outcome.policy = settings_.exit;
  outcome.status = ExitStatusOf(outcome.runs, settings_.exit);
  return outcome;
}

void Job::Publish(Outcome& outcome, bool has_history) {
  {
    const StageClock::Scope reporting(clock_, Stage::kReport);
    tbb::parallel_invoke(
        [&] {
          WriteFileInPieces(folder_.Staged(kJunitFileName), std::bind_front(WriteJunitXml, std::cref(outcome)));
          WriteFile(folder_.Staged(kNewsFileName), NewsMarkdown(outcome));
          if (has_history) outcome.timing.digests = DigestsOfFiles(StagingFolder());
          folder_.PrepareToCommit(
              {kResultsFileName, kMismatchesFileName, kHistoryFileName, kJunitFileName, kNewsFileName});
        },
        [&] { WriteFile(folder_.Staged(kPageFileName), ReportPage(outcome)); });
  }
  Timing& timing = outcome.timing;
  timing.started = UtcText(started_);
  timing.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  timing.cpu_seconds = static_cast<double>(std::clock() - cpu_start_) / CLOCKS_PER_SEC;
  timing.threads = tbb::this_task_arena::max_concurrency();
  timing.simd_target = SimdTargetInUse();
  for (const StageInfo& info : kStages) {
    if (clock_.Enabled()) timing.stages.push_back({std::string(info.name), info.serial, clock_.Seconds(info.stage)});
  }
  WriteFileInPieces(folder_.Staged(kSummaryFileName), std::bind_front(WriteSummaryJson, std::cref(outcome)));
  folder_.Commit();
}

}  // namespace dumpdiff
