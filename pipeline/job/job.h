// From sources to a committed result folder: what all comparing commands share.
#pragma once

#include <chrono>
#include <ctime>

#include "pipeline/engine/flow.h"
#include "pipeline/job/job_spec.h"
#include "pipeline/job/night_plan.h"
#include "pipeline/model/outcome.h"
#include "pipeline/output/result_folder.h"

namespace dumpdiff {

// What the options of a JobSpec come to. A merge takes them from its shards instead.
struct JobSettings {
  JudgeOptions judging;
  ExitPolicy exit;
  std::vector<std::string> rule_words;  // the options behind `judging`

  // Reads the rules file. Refuses options that contradict each other.
  static JobSettings Of(const JobSpec& spec);
  std::vector<std::string> RuleWarnings(bool with_unused) const;
};

// Another try of the first night has no baseline either, and gets a warning instead.
void NameBaseline(const std::string& folder, Outcome& outcome);

class Job {
 public:
  // Takes the result folder and reads the baseline. Throws if either cannot be had.
  Job(JobSpec spec, JobSettings settings);

  const Baseline* BaselineOrNull() const { return baseline_ ? &*baseline_ : nullptr; }
  std::string StagingFolder() const { return folder_.Staged(""); }
  StageClock& Clock() { return clock_; }

  // Gives the sources their histories, and may replace and append sources; see PlanNight.
  const NightPlan& Recall(Sources& sources);
  std::vector<RunSummary> Compare(Sources sources, std::vector<RowSink*> sinks);
  // Only a job that compared every run itself can tell that an entry of the rules file matched nothing.
  Outcome Summarize(std::vector<RunSummary> runs, bool saw_every_run = true);
  // Once the rows are staged: writes the reports, commits the folder, and completes the timing.
  void Publish(Outcome& outcome, bool has_history = true);

 private:
  std::string LookCommand(const RunSummary& run, const Cause& cause, std::vector<std::string> own_words) const;

  JobSpec spec_;
  JobSettings settings_;
  int64_t started_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::clock_t cpu_start_ = std::clock();
  StageClock clock_;
  ResultFolder folder_;
  Judge judge_{settings_.judging, clock_};
  std::optional<Baseline> baseline_;
  NightPlan night_;
};

}  // namespace dumpdiff
