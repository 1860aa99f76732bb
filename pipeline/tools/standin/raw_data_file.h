#pragma once

#include <string>

#include "pipeline/sources/pypto/merged_tensors.h"

namespace dumpdiff {

inline constexpr uint64_t kMaxRawFileBytes = uint64_t{16} << 30;

// Writes a merged tensor as the script does, with zeros where no tile reaches. Fails if it is too large or a tile can
// no longer be read; throws if the file cannot be written.
Status WriteRawDataFile(const std::string& path, const MergedTensor& tensor, const MergedTensors& merger);

}  // namespace dumpdiff
