// From sources to a committed result folder: what all comparing commands share.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/engine/flow.h"
#include "pipeline/report/outcome.h"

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
};

// Runs `work` with exactly that many threads, or with all cores for 0.
void WithThreads(int threads, const std::function<void()>& work);

// Compares and writes the result folder. Prints nothing but the progress bar. Throws if the results cannot be written.
Outcome RunJob(std::vector<std::unique_ptr<Source>> sources, const JobOptions& options);

// Prints the closing lines and returns the exit status.
int Announce(const Outcome& outcome, const JobOptions& options);

}  // namespace dumpdiff
