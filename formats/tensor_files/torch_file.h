// What torch.save writes: a pickled tensor, or nested dictionaries, lists and tuples of them, whose names are joined
// by dots. Before PyTorch 1.6 the file was five pickles in a row (magic number, version, system, the object, the keys
// of the storages), and then for each key a u64 count and the elements. Since then it is a ZIP archive.
#pragma once

#include <functional>

#include "formats/tensor_files/pickle.h"
#include "formats/tensor_files/reader.h"

namespace dumpdiff {

using StorageOpener = std::function<Result<Payload>(const std::string& key)>;

// An object of a class that is not known becomes an entry that fails to load, because it may hold tensors.
Result<TensorFile> TorchTensors(const Pickle& pickle, const StorageOpener& open_storage, bool big_endian);

bool LooksLikeLegacyTorch(const FileStart& start);
Result<TensorFile> ReadLegacyTorch(const ReaderInput& input);

}  // namespace dumpdiff
