// `repeats` of PyPTO runs, whose dumps are paired by what each tensor is.
#pragma once

#include "pipeline/engine/source.h"

namespace dumpdiff {

// Null unless every path is a run or a folder of dumps.
std::unique_ptr<Source> MakeRunRepeatsSource(const std::vector<std::string>& paths);

}  // namespace dumpdiff
