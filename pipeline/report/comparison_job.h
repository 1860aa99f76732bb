// From sources to a committed result folder: what all comparing commands share.
#pragma once

#include <chrono>
#include <ctime>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "formats/io/output_file.h"
#include "pipeline/engine/flow.h"
#include "pipeline/report/outcome.h"
#include "pipeline/report/result_folder.h"

namespace dumpdiff {

struct JobOptions {
  std::string command;
  std::string out = "dumpdiff-out";
  int threads = 0;  // all cores
  JudgeOptions judge;
  ExitPolicy exit;
  BrokenSource broken = BrokenSource::kThrow;
  bool quiet = false;
  bool stats = false;
  // Called when all runs are done and before the reports are written. It may add warnings and notes.
  std::function<void(Outcome&)> conclude;
  // Called after each run, in order.
  std::function<void(RunSummary&)> run_done;
  std::string baseline;
  // The command line: the command's own arguments, and the shared ones that decide how a tensor is judged.
  std::vector<std::string> own_words;
  std::string run_flag;  // which limits the command to one run, if there is such a flag; it is not among own_words
  std::vector<std::string> rule_words;
};

std::vector<std::string> RuleWarnings(const JudgeOptions& judge, bool with_unused);

// The two CSV files of a folder, which begin with their headers.
class RowFiles {
 public:
  explicit RowFiles(const std::string& folder);

  void Write(std::string_view results, std::string_view mismatches);
  std::array<uint64_t, 2> Sizes() const { return {results_.BytesWritten(), mismatches_.BytesWritten()}; }
  void Close();

 private:
  OutputFile results_;
  OutputFile mismatches_;
};

// The steps of RunJob, for a command that gets some of its rows from elsewhere.
class Job {
 public:
  // Takes the result folder and reads the baseline. Throws if either cannot be had.
  explicit Job(const JobOptions& options);

  const Baseline* BaselineOrNull() const { return baseline_ ? &*baseline_ : nullptr; }
  std::string StagingFolder() const { return folder_.Staged(""); }

  // `sinks.progress` is not used.
  std::vector<RunSummary> Compare(std::vector<std::unique_ptr<Source>> sources, FlowSinks sinks);
  // What the baseline has of other runs than these.
  Changes VanishedRunsBesides(const std::vector<std::string>& identities) const;
  // Once the rows are staged: writes the reports and commits the folder. Only a job that compared every run
  // itself can tell that an entry of the rules file matched nothing.
  Outcome Conclude(std::vector<RunSummary> runs, Changes vanished_runs, bool saw_every_run = true);

 private:
  Timing TimingSoFar() const;

  const JobOptions& options_;
  int64_t started_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::clock_t cpu_start_ = std::clock();
  StageClock clock_;
  Judge judge_;
  ResultFolder folder_;
  std::optional<Baseline> baseline_;
};

// Runs `work` with exactly that many threads, or with all cores for 0.
void WithThreads(int threads, const std::function<void()>& work);

// Compares and writes the result folder. Prints nothing but the progress bar. Throws if the results cannot be written.
Outcome RunJob(std::vector<std::unique_ptr<Source>> sources, const JobOptions& options);

// Prints the closing lines and returns the exit status.
int Announce(const Outcome& outcome, const JobOptions& options);

}  // namespace dumpdiff
