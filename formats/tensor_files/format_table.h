#pragma once

#include <array>
#include <string_view>

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

struct TensorFormat {
  std::string_view name;
  Result<TensorFile> (*read)(const ReaderInput&);
  bool (*recognises)(const FileStart&);  // null if the content cannot tell
  // A file with one of these that no format recognises goes to this reader, which says what is wrong with it.
  std::array<std::string_view, 3> extensions;
  bool holds_one_unnamed = false;
};

// Null if the file is not known to hold tensors.
const TensorFormat* FormatOf(const FileStart& start);
const TensorFormat* FormatNamed(std::string_view name);

// "a.0" for "a.0.npy" and for "a.0".
std::string_view WithoutTensorExtension(std::string_view name);

}  // namespace dumpdiff
