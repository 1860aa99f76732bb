// What the scripts write beside their reports: a failing tensor's first wrong elements, and merged tensors.
#pragma once

#include <string>
#include <vector>

#include "compare/offenders.h"
#include "pipeline/sources/pypto/merged_tensors.h"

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

inline constexpr uint64_t kMaxRawFileBytes = uint64_t{16} << 30;

// Writes a merged tensor as the script does, with zeros where no tile reaches. Fails if it is too large or a tile can
// no longer be read; throws if the file cannot be written.
Status WriteRawDataFile(const std::string& path, const MergedTensor& tensor, const MergedTensors& merger);

}  // namespace dumpdiff
