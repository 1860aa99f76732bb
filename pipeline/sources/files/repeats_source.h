// `repeats` of tensor files or folders, whose tensors are paired by name.
#pragma once

#include "pipeline/sources/files/files_source.h"

namespace dumpdiff {

// Each root of the request is one execution.
std::unique_ptr<Source> MakeRepeatsSource(FilesRequest request);

}  // namespace dumpdiff
