#pragma once

#include <string>
#include <vector>

#include "formats/tensor_files/tensor_file.h"

namespace dumpdiff {

struct Inspection {
  std::string text;
  std::vector<std::string> errors;  // of the tensors that cannot be read
};

// For people. A file of many tensors gets a line for each.
Inspection InspectAsText(const std::string& path, const TensorFile& file);

Inspection InspectAsJson(const std::string& path, const TensorFile& file);

}  // namespace dumpdiff
