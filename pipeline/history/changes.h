// How tonight's rows differ from those of earlier nights.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/history/run_memory.h"
#include "pipeline/model/changes.h"
#include "pipeline/model/row.h"

namespace dumpdiff {

// What the history keeps of a row's figures. Any thread may work that out ahead.
struct RowCodes {
  uint16_t error = 0;
  std::optional<uint16_t> ticks;  // of a task's first output

  static RowCodes Of(const Row& row);
};

// Classes the rows of one run, and adds them to its history.
class ChangeTracker {
 public:
  // `baseline` may be null. `night` is from NumberOfNight, and `date` is when the run was made.
  ChangeTracker(const Baseline* baseline, SightedRun run, int64_t night, std::string date);

  // The files look like those of an earlier night, and only their values can tell whether they are. Then every row
  // must be shown to Witness, and none classed, until Settle.
  bool MayBeAnotherTry() const { return earlier_try_.has_value(); }
  void Witness(const Row& row);
  void Settle();

  RowChange Classify(const Row& row, std::optional<RowCodes> codes = {});
  Changes Finish(bool all_rows_seen);
  // With tonight's rows. Conclude completes it.
  RunHistory History() const;
  void Conclude(bool troubled, RunHistory& history) const;
  const std::string& Date() const { return night_.date; }
  // Last night's first; empty for one on which the run had no rows.
  std::vector<std::string> EarlierDates() const;

 private:
  struct KernelTimes {
    std::string opcode;
    std::vector<float> ratios;
  };

  // It lasts until the next call.
  std::string_view KeyInRun(const Row& row);
  RowChange OfFailure(const Row& row, size_t number);
  RowChange OfPass(const Row& row, size_t number) const;
  void NoteTime(const Row& row, double ticks_before);

  const Baseline* baseline_;
  SightedRun run_;
  Night night_;
  RunMemory memory_;
  std::optional<NightRows> earlier_try_;
  bool has_other_values_ = false;
  bool has_past_ = false;
  std::string printable_key_;
  NightRows tonight_;
  std::vector<uint8_t> seen_;
  Changes changes_;
  std::map<uint64_t, KernelTimes> times_;
};

}  // namespace dumpdiff
