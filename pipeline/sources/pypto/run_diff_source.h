// `diff` of two PyPTO runs. File names hold task ids and times, so dumps are paired by device, call-op, raw tensor,
// operand, offset and loop values. The rows are in the tested run's order of time.
#pragma once

#include <memory>
#include <string>

#include "pipeline/engine/source.h"

namespace dumpdiff {

// Null unless both are runs, or folders of dumps.
std::unique_ptr<Source> MakeRunDiffSource(const std::string& golden, const std::string& tested);

}  // namespace dumpdiff
