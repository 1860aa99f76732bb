// The rows of one run on one night, in a few bytes each. Rows are numbered like the keys of their RunHistory.
//
// Packed, they are a zstd frame of: the number of rows and a line feed; a byte of state for each row; the low and then
// the high bytes of their errors; the same of their times; and a line for each failing row.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

// The values are stored.
enum class RowState : uint8_t { kAbsent = 0, kNotCompared = 1, kPass = 2, kSuspect = 3, kFail = 4, kWaived = 5 };

inline bool IsCompared(RowState state) { return state >= RowState::kPass; }
inline bool IsFailing(RowState state) { return state >= RowState::kFail; }

// A mean error in 16 bits, to 0.3%, and a number of ticks, to 0.07%. Both keep 0.
uint16_t ErrorCode(double mean_error);
double ErrorOfCode(uint16_t code);
uint16_t TicksCode(int64_t ticks);
double TicksOfCode(uint16_t code);

struct ErrorSize {
  double mean = 0;
  double largest = 0;
  double nonfinite = 0;  // elements
};

struct Failure {
  std::string symptom;
  std::string since;
  ErrorSize size;
  ErrorSize reported;  // when it was last new or worse
  double tested_abs_mean = 0;
  double uncovered = 0;

  std::string Line() const;
  static Failure OfLine(std::string_view line);
};

struct NightRows {
  std::vector<RowState> states;
  std::vector<uint16_t> errors;
  std::vector<uint16_t> ticks;
  std::unordered_map<size_t, std::string> failures;  // by failing row, its Failure's line

  void Resize(size_t rows);
  void AddRow(RowState state = RowState::kAbsent, uint16_t error = 0, uint16_t time = 0) {
    states.push_back(state);
    errors.push_back(error);
    ticks.push_back(time);
  }
  std::string Pack() const;
  // Only the failures of the rows that are `wanted` are read.
  static Result<NightRows> Unpack(std::string_view packed, size_t most_rows,
                                  const std::function<bool(size_t row)>& wanted = {});
};

}  // namespace dumpdiff
