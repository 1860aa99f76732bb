// What `inspect` and `export` do.
#pragma once

#include <string>
#include <vector>

#include "formats/tensor_files/tensor_file.h"

namespace dumpdiff {

// The tensors of a file, or of a folder under the names that `diff` gives them, that match one of the globs; all if
// there are none. Fails if that leaves nothing.
Result<TensorFile> OpenChosenTensors(const std::string& path, const ReadOptions& options,
                                     const std::vector<std::string>& globs);

struct Inspection {
  std::string text;
  std::vector<std::string> errors;  // of the tensors that cannot be read
};

// Text for people. A file of many tensors gets a line for each.
Inspection InspectAsText(const std::string& path, const TensorFile& file);

Inspection InspectAsJson(const std::string& path, const TensorFile& file);

// Writes the tensors of `file`, which was opened from `path`, to the .npy or .safetensors file `out`. Returns a line
// for each thing that was assumed or widened. Throws, leaving no file, if a tensor cannot be read or written.
std::vector<std::string> ExportTensors(const std::string& path, const TensorFile& file, const std::string& out);

}  // namespace dumpdiff
