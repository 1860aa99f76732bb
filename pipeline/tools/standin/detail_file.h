// The scripts' <report>.DETAIL/<data file>.csv: the first wrong elements of a failing tensor.
#pragma once

#include <string>
#include <vector>

#include "compare/offenders.h"

namespace dumpdiff {

inline constexpr size_t kScriptDetailRows = 1000;

struct Details {
  std::vector<Offender> over_tolerance;
  std::vector<Offender> nonfinite;
};

// Up to `limit` of each kind.
Details FindDetails(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics,
                    size_t limit = kScriptDetailRows);

// OFFSET_RAW holds coordinates in `shape` or, without one, the flat index. Throws if the file cannot be written.
void WriteDetailFile(const std::string& report_path, std::string_view data_file, const Details& details,
                     const std::optional<Shape>& shape = std::nullopt);

}  // namespace dumpdiff
