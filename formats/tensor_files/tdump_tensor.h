// A single PyPTO dump: the part of its tile that lies inside the raw tensor.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

Result<TensorFile> ReadTdumpTensor(const ReaderInput& input);

}  // namespace dumpdiff
