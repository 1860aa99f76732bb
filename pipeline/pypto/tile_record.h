// What is kept of each dump until its run is finished, for merging and tracing.
#pragma once

#include <cstdint>

#include "formats/core/shape.h"
#include "pipeline/pypto/golden_catalog.h"

namespace dumpdiff {

struct TileRecord {
  Box box;  // the valid elements, in the raw tensor
  uint64_t time_stamp = 0;
  const Golden* golden = nullptr;
};

}  // namespace dumpdiff
