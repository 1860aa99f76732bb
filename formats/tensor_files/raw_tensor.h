// Raw files, as NumPy's tofile writes them: the options give the type and, unless it has one axis, the shape.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

Result<TensorFile> ReadRawTensor(const ReaderInput& input);

}  // namespace dumpdiff
