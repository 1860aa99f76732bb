// Saving repeatedly to one open file appends whole files. They are read as a list: their tensors are 0.x, 1.x, ...
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

// Zeros and blanks, which may follow the last save.
bool IsPadding(Bytes rest);

class AppendedSaves {
 public:
  // Whether it was sound and there is room for more.
  bool Add(Result<TensorFile> save);
  // A single save is returned as it is. Of several, a damaged one becomes a tensor that fails to load.
  Result<TensorFile> Joined() &&;

 private:
  std::vector<Result<TensorFile>> saves_;
  size_t tensors_ = 0;
};

}  // namespace dumpdiff
