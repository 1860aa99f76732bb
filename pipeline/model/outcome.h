// Everything that the reports say about one invocation.
#pragma once

#include <string>
#include <vector>

#include "compare/rules/rule.h"
#include "pipeline/model/run_summary.h"

namespace dumpdiff {

inline constexpr int kExitPassed = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitTrouble = 2;

struct ExitPolicy {
  bool strict = false;
  double min_coverage = 0;
  bool only_new_failures = false;
};

struct ExitStatus {
  int code = kExitPassed;
  std::string why;           // empty when all passed
  bool only_strict = false;  // it would pass without --strict
};

struct StageTime {
  std::string name;
  bool serial = false;
  double seconds = 0;
};

struct FolderDigests {
  std::string results;
  std::string history;
};

// Whatever varies between identical invocations.
struct Timing {
  std::string started;  // UTC, ISO 8601
  double seconds = 0;
  double cpu_seconds = 0;
  int threads = 0;
  std::string simd_target;
  std::vector<StageTime> stages;  // with --stats
  int64_t runs_resumed = 0;
  std::optional<FolderDigests> digests;  // none if the folder has no history

  double OneThreadSeconds() const;
};

struct Outcome {
  std::string command;
  RuleChoice rule;
  std::vector<RunSummary> runs;
  ExitPolicy policy;
  ExitStatus status;
  Timing timing;
  std::vector<std::string> warnings;  // that concern no one run
  std::string baseline;               // its folder, if there is one
  Changes changes;
  std::vector<Cause> causes;
};

// Which of a run, or of its devices, compared less than the share `least`, in words; empty if none did.
std::string CoverageShortfall(const RunSummary& run, double least);

ExitStatus ExitStatusOf(const std::vector<RunSummary>& runs, const ExitPolicy& policy);

std::string_view Version();

}  // namespace dumpdiff
