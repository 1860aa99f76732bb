// What torch.save wrote before PyTorch 1.6: five pickles in a row (magic number, version, system, the object, the keys
// of the storages), and then for each key a u64 count and the elements. Further saves may follow in the same file.
#pragma once

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

bool LooksLikeLegacyTorch(const FileStart& start);
Result<TensorFile> ReadLegacyTorch(const ReaderInput& input);

}  // namespace dumpdiff
