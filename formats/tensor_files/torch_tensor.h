// One tensor as torch.save pickles it: a call such as
//   _rebuild_tensor_v2(('storage', torch.FloatStorage, key, device, count), offset, shape, strides, ...)
#pragma once

#include <optional>
#include <string>

#include "formats/tensor_files/pickle.h"
#include "formats/tensor_files/reader.h"

namespace dumpdiff {

// With strides of 0, a few bytes can stand for any number of elements.
inline constexpr int64_t kMaxExpandedElements = int64_t{1} << 32;

struct TorchStorage {
  std::string key;
  StoredType type;     // uint8 for an untyped one
  int64_t offset = 0;  // of a view of a storage, which only very old files have
};

struct TorchTensor {
  TorchStorage storage;
  int64_t offset = 0;
  Shape shape;
  Shape strides;
  bool is_negated = false;
  bool is_conjugated = false;
};

// For a storage class such as torch.HalfStorage and for a dtype such as torch.float16.
std::optional<StoredType> TorchTypeOf(const PickleNode& global);

bool IsTorchTensorBuilder(const PickleNode& global);

Result<TorchStorage> ParseTorchStorage(const PickleNode& persistent_id);
Result<TorchTensor> ParseTorchTensor(const PickleNode& builder, const PickleNode& arguments);

// Fails if the tensor reaches outside `storage`.
Result<Tensor> TorchTensorIn(const Payload& storage, const TorchTensor& tensor, bool big_endian);

}  // namespace dumpdiff
