// Finds the tensors in what torch.save pickled, and names them by their keys, indices and attributes, joined by dots.
//
// One rule covers every class: an object is searched in its items, its state and its arguments, in that order, and a
// tensor that an earlier one of those three gave is not taken again.
#pragma once

#include <functional>

#include "formats/tensor_files/pickle.h"
#include "formats/tensor_files/reader.h"

namespace dumpdiff {

// The header's list of the classes that were read as data.
inline constexpr std::string_view kPickledObjectsKey = "objects";

struct TorchSave {
  std::shared_ptr<const Storage> pickled;  // what holds the pickle's bytes
  std::function<Result<Payload>(const std::string& key)> open_storage;
  bool big_endian = false;
};

Result<TensorFile> TorchTensors(const Pickle& pickle, TorchSave save, const ReadOptions& options);

}  // namespace dumpdiff
