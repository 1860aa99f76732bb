#pragma once

#include "formats/core/bytes.h"
#include "formats/core/result.h"
#include "pipeline/model/nights.h"

namespace dumpdiff {

// What summary.json says of the rows beside it.
struct ResultFacts {
  std::string started;
  int64_t rows = 0;  // that count
  std::vector<std::string> warnings;
};

// Makes a history of one night from results.csv.zst, for a folder that has no history of its own.
Result<std::vector<RunHistory>> HistoryOfResults(Bytes results, const ResultFacts& facts);

}  // namespace dumpdiff
