// An earlier night's results, and how tonight's rows differ from them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "pipeline/engine/row.h"

namespace dumpdiff {

struct BaselineRow {
  Verdict verdict = Verdict::kSkip;
  bool waived = false;
  bool suspect = false;
  uint32_t since = 0;  // see Baseline::dates
  double mae = 0;
  int64_t ticks = 0;  // its task's execution time, if known
};

struct BaselineRun {
  std::unordered_map<std::string, BaselineRow> rows;  // by printable key
  bool had_dumps = false;
};

struct Baseline {
  std::string folder;
  std::string digest;                       // of its rows
  std::vector<std::string> dates;           // the values of failing_since
  std::map<std::string, BaselineRun> runs;  // by printable identity

  const BaselineRun* Find(const std::string& identity) const;
};

struct KernelTimeChange {
  std::string func_hash;
  std::string opcode;
  int64_t tasks = 0;
  double ratio = 1;  // the median of tonight's time over the baseline's, task by task
};

struct Changes {
  int64_t new_failure = 0;
  int64_t still_failing = 0;
  int64_t fixed = 0;
  int64_t drifted = 0;
  int64_t added = 0;
  int64_t vanished = 0;
  int64_t no_longer_compared = 0;
  std::string failing_since;               // the earliest of the rows that still fail
  std::vector<std::string> vanished_keys;  // the first few
  std::vector<KernelTimeChange> kernel_times;

  // All but the kernel times, which mean something only with their run.
  void Add(const Changes& other);
};

// The baseline's rows of runs that are not among `identities`.
Changes VanishedRuns(const Baseline& baseline, const std::vector<std::string>& identities);

// Classes the rows of one run.
class ChangeTracker {
 public:
  // `date` is when the run was made.
  ChangeTracker(const Baseline& baseline, const std::string& identity, std::string date);

  // Sets `change` and `failing_since`. Returns whether the row fails the job for the first time.
  bool Classify(Row& row);
  Changes Finish(bool all_rows_seen);

 private:
  struct KernelTimes {
    std::string opcode;
    std::vector<float> ratios;
  };

  void NoteTime(const Row& row, const BaselineRow& before);

  const Baseline& baseline_;
  const BaselineRun* run_;
  std::string date_;
  Changes changes_;
  std::vector<const BaselineRow*> seen_;
  std::map<uint64_t, KernelTimes> times_;
};

}  // namespace dumpdiff
