// What a pickle holds besides PyTorch's tensors: NumPy's arrays, and plain values as keys or parameters.
#pragma once

#include <optional>
#include <string>

#include "formats/tensor_files/npy_reader.h"
#include "formats/tensor_files/pickle.h"

namespace dumpdiff {

inline constexpr size_t kMaxPickledNameBytes = 1024;

// "torch.float16"
std::string NameOfGlobal(const PickleNode& global);

// A tuple, list or torch.Size of numbers that are not negative.
std::optional<Shape> PickledCounts(const PickleNode& node);

struct PickledArray {
  NpyArray array;
  std::optional<ElementType> type;  // where NumPy has no code for it
  const PickleNode* data;
  Shape axes;  // by which the stored array is to be transposed, if at all

  bool HoldsObjects() const { return data->kind == PickleNode::Kind::kSequence; }
  // `pickled` keeps the pickle's bytes alive.
  TensorEntry Entry(const std::string& name, const std::shared_ptr<const Storage>& pickled) const;
};

// Nothing unless the call makes a NumPy array.
std::optional<Result<PickledArray>> ParsePickledArray(const PickleNode& call);

// A name that depends on the key's value alone. Nothing if it has none, as a tensor has not, or if it is too long.
std::optional<std::string> KeyText(const PickleNode& key);

// Nothing unless it is a number, a text, None, or lists of those.
std::optional<std::string> PlainValueAsJson(const PickleNode& value);

}  // namespace dumpdiff
