// How tonight's rows differ from an earlier night's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/history/baseline.h"
#include "pipeline/model/changes.h"

namespace dumpdiff {

// The baseline's rows of runs that are not among `identities`.
Changes VanishedRuns(const Baseline& baseline, const std::vector<std::string>& identities);

// Classes the rows of one run.
class ChangeTracker {
 public:
  // `baseline` may be null. `date` is when the run was made.
  ChangeTracker(const Baseline* baseline, const std::string& identity, std::string date);

  RowChange Classify(const Row& row);
  Changes Finish(bool all_rows_seen);

 private:
  struct KernelTimes {
    std::string opcode;
    std::vector<float> ratios;
  };

  void NoteTime(const Row& row, const BaselineRow& before);

  const Baseline* baseline_;
  const BaselineRun* run_;
  std::string date_;
  Changes changes_;
  std::vector<const BaselineRow*> seen_;
  std::map<uint64_t, KernelTimes> times_;
};

}  // namespace dumpdiff
