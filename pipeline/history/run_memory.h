// One run's history, opened: what the earlier nights say of each row, and room for tonight's.
#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "pipeline/history/baseline.h"
#include "pipeline/history/night_rows.h"
#include "pipeline/model/row.h"

namespace dumpdiff {

struct RowPast {
  RowState last = RowState::kAbsent;  // when it was last compared, if it ever was
  bool was_there_last_time = false;
  uint8_t nights_compared = 0;
  uint8_t nights_failing = 0;
  uint8_t onsets = 0;  // how often it went from passing to failing
  uint16_t error = 0;
  uint16_t ticks = 0;
  std::array<uint16_t, 3> oldest_errors{};  // of the first nights on which it passed
  NightStrip nights;
  uint32_t failure = 0;  // see RunMemory::LastFailure
};

// A damaged night is a Refusal.
class RunMemory {
 public:
  // `history` may be null. `folder` is where it was read from.
  RunMemory(const RunHistory* history, std::string folder);

  size_t Rows() const { return keys_.size() + new_rows_; }
  // Of a row that the history knows.
  std::string_view KeyOf(size_t row) const { return keys_[row]; }
  // A key is printable, and lacks the run's part. If the history does not have it, Find returns SIZE_MAX and RowOf adds
  // it.
  size_t Find(std::string_view key);
  size_t RowOf(std::string_view key);
  NightRows Unpack(const Night& night, const std::function<bool(size_t)>& wanted = {}) const;

  // Reads the nights before `tonight`.
  void Recall(int64_t tonight);
  const RowPast& PastOf(size_t row) const;
  // Of a row that failed on one of those nights.
  Failure LastFailure(size_t row) const { return Failure::OfLine(failures_[past_[row].failure]); }

  // The history with `night` in its place, and without what is too old.
  RunHistory With(Night night, const NightRows& rows) const;

 private:
  std::string AllKeys() const;
  void ForgetUnusedKeys(const NightRows& tonight, RunHistory& history) const;

  const RunHistory* history_;
  std::string folder_;
  std::string known_keys_;
  std::vector<std::string_view> keys_;  // the known ones
  std::deque<std::string> new_keys_;    // in blocks of lines
  size_t new_rows_ = 0;
  std::unordered_map<std::string_view, uint32_t> rows_;  // of the known keys; filled when one comes out of turn
  size_t next_row_ = 0;
  std::vector<RowPast> past_;
  std::vector<std::string> failures_;
};

}  // namespace dumpdiff
