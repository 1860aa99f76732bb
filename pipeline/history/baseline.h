// An earlier night's results.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "pipeline/model/row.h"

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

}  // namespace dumpdiff
