#include "pipeline/commands/read_arguments.h"

#include <stdexcept>

#include "formats/tensor_files/text_tensor.h"

namespace dumpdiff {

std::vector<Argument> ReadArguments::After(std::vector<Argument> own) {
  own.push_back({"--dtype", &dtype_, "Type of the files that do not record one: raw, text and NumPy's V1", "TYPE"});
  own.push_back({"--shape", &shape_, "Shape of the files that do not record one, such as 2x3 or 2,3", "SHAPE"});
  return own;
}

ReadOptions ReadArguments::Resolve() const {
  ReadOptions options;
  if (!dtype_.empty()) options.dtype = ParseElementType(dtype_);
  if (!dtype_.empty() && !options.dtype) {
    std::string names;
    for (const TypeInfo& info : AllTypes()) names.append(names.empty() ? "" : ", ").append(info.name);
    throw std::runtime_error(fmt::format("--dtype: there is no type named '{}'; there are {}", dtype_, names));
  }
  if (!shape_.empty()) options.shape = ParseShapeText(shape_);
  if (!shape_.empty() && !options.shape) {
    throw std::runtime_error(fmt::format("--shape: '{}' is not like 2x3, or it overflows", shape_));
  }
  return options;
}

}  // namespace dumpdiff
