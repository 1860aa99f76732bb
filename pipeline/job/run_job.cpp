#include "pipeline/job/run_job.h"

#include "formats/io/directory.h"
#include "pipeline/job/cases.h"
#include "pipeline/job/options.h"
#include "pipeline/job/sweep.h"
#include "pipeline/judge/growth.h"
#include "pipeline/output/case_printer.h"
#include "pipeline/output/row_files.h"
#include "pipeline/sources/files/files_source.h"
#include "pipeline/sources/files/repeats_source.h"
#include "pipeline/sources/passes/passes_source.h"
#include "pipeline/sources/pypto/run_diff_source.h"
#include "pipeline/sources/pypto/run_repeats_source.h"
#include "pipeline/sources/pypto/verify_source.h"

namespace dumpdiff {
namespace {

// Two PyPTO runs are paired by what each tensor is, and anything else by name.
std::unique_ptr<Source> DiffSourceOf(const JobSpec& spec) {
  FilesRequest request{
      {spec.golden, spec.tested}, spec.out, ReadOptionsOf(spec.dtype, spec.shape), {}, ParseLevel(spec.level)};
  for (const std::string& text : spec.maps) request.maps.push_back(OrRefuse(NameMap::Parse(text)));
  if (!spec.level.empty() && spec.benchmark.empty()) Refuse("--level needs --benchmark");
  if (!spec.benchmark.empty()) request.roots.push_back(spec.benchmark);
  std::unique_ptr<Source> runs = MakeRunDiffSource(spec.golden, spec.tested);
  if (!runs) return MakeFilesSource(std::move(request));
  if (!spec.benchmark.empty() || !spec.maps.empty()) {
    Refuse("two PyPTO runs are paired by what each tensor is, and take neither --map nor --benchmark");
  }
  if (spec.rule == kGrowthRuleName) Refuse("the rule 'growth' is for recordings of a model, not for PyPTO runs");
  return runs;
}

std::unique_ptr<Source> RepeatsSourceOf(const JobSpec& spec) {
  if (spec.folders.size() < 2) Refuse("repeats needs at least two executions");
  // An execution always agrees with itself.
  std::set<std::string> seen;
  for (const std::string& path : spec.folders) {
    if (!seen.insert(CanonicalPath(path)).second) Refuse("{} is named twice", path);
  }
  std::unique_ptr<Source> runs = MakeRunRepeatsSource(spec.folders);
  return runs ? std::move(runs) : MakeRepeatsSource({spec.folders, spec.out, ReadOptionsOf(spec.dtype, spec.shape)});
}

}  // namespace

JobPlan PlanJob(const JobSpec& spec) {
  JobPlan plan{JobSettings::Of(spec)};
  switch (spec.kind) {
    case JobKind::kVerify:
      plan.sources.push_back(
          MakeVerifySource(OrRefuse(FindRunLayout({spec.run, spec.dump_tensor_path, spec.verify_path, spec.profile}))));
      if (!spec.run.empty()) plan.sources.back()->aliases = {BaseName(CanonicalPath(spec.run))};
      break;
    case JobKind::kPasses:
      plan.sources.push_back(MakePassesSource(
          {spec.verify_paths.empty() ? spec.folders : spec.verify_paths, spec.passes, spec.functions}));
      if (RuleChoice& rule = plan.settings.judging.rule; rule.name == "pypto") {
        rule.rtol = rule.rtol.value_or(kPassTolerance);
        rule.atol = rule.atol.value_or(kPassTolerance);
      }
      break;
    case JobKind::kDiff:
      plan.sources.push_back(DiffSourceOf(spec));
      break;
    case JobKind::kRepeats:
      plan.sources.push_back(RepeatsSourceOf(spec));
      break;
    case JobKind::kCases:
      plan.sources = CaseSourcesOf(spec, plan.warnings);
      if (spec.verbose_diff) plan.settings.judging.offenders = SIZE_MAX;
      break;
    case JobKind::kSweep:
    case JobKind::kMerge:
      break;
  }
  return plan;
}

Outcome RunJob(const JobSpec& spec, JobPlan plan) {
  if (spec.kind == JobKind::kSweep) return Sweep(spec, plan.settings);
  if (spec.kind == JobKind::kMerge) return MergeShards(spec);
  Job job(spec, std::move(plan.settings));
  const NightPlan& night = job.Recall(plan.sources);
  RowFiles files(job.StagingFolder(), job.Clock());
  CasePrinter printer(plan.sources.size(), spec.report_interval);
  std::vector<RowSink*> sinks = {&files};
  if (spec.kind == JobKind::kCases && !spec.quiet) sinks.push_back(&printer);
  std::vector<RunSummary> runs = job.Compare(std::move(plan.sources), sinks);
  for (const RunHistory* history : night.left_out) files.AddHistory(*history);
  files.Close();
  Outcome outcome = job.Summarize(std::move(runs));
  outcome.warnings.insert(outcome.warnings.end(), plan.warnings.begin(), plan.warnings.end());
  if (spec.kind == JobKind::kCases) SaveFailureAnalyses(spec.out, outcome.runs);
  job.Publish(outcome);
  return outcome;
}

}  // namespace dumpdiff
