#pragma once

#include <string>
#include <vector>

#include "formats/tensor_files/tensor_file.h"

namespace dumpdiff {

// Writes the tensors of `file`, which was opened from `path`, to the .npy or .safetensors file `out`. Returns a line
// for each thing that was assumed or widened. Throws, leaving no file, if a tensor cannot be read or written.
std::vector<std::string> ExportTensors(const std::string& path, const TensorFile& file, const std::string& out);

}  // namespace dumpdiff
