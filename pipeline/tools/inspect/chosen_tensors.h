#pragma once

#include <string>
#include <vector>

#include "formats/tensor_files/tensor_file.h"

namespace dumpdiff {

// The tensors of a file, or of a folder under the names that `diff` gives them, that match one of the globs; all if
// there are none. Fails if that leaves nothing.
Result<TensorFile> OpenChosenTensors(const std::string& path, const ReadOptions& options,
                                     const std::vector<std::string>& globs);

}  // namespace dumpdiff
