#pragma once

#include <string>

#include "formats/tuning/tuning_cache.h"

namespace dumpdiff {

// The text of OpenCLTuneMap.hpp: what MNN's import_cache.py writes, but with names escaped.
std::string TuneMapHeader(const TuningCache& cache);

}  // namespace dumpdiff
