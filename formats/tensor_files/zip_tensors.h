// The two kinds of ZIP archive that hold tensors: torch.save's, which has a data.pkl, and NumPy's .npz, which has one
// <name>.npy for each array.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

Result<TensorFile> ReadZipTensors(const ReaderInput& input);

// The same for a part of a file.
Result<TensorFile> ZipTensorsIn(const Payload& file, const ReadOptions& options);

}  // namespace dumpdiff
