// Room for data that cannot be used where it lies, because it is compressed, packed or in another order.
#pragma once

#include <functional>
#include <span>

#include "formats/tensor_files/reader.h"

namespace dumpdiff {

// More than this goes to an unnamed file in $TMPDIR, which is then mapped like any input, if there is room for one.
inline constexpr uint64_t kMostDecodedBytesInMemory = uint64_t{32} << 20;

// Fills the bytes from `offset` on. It is called in order, and every window but the last is a multiple of 16 bytes.
using WindowFiller = std::function<Status(uint64_t offset, std::span<std::byte> window)>;

Result<Payload> DecodeInWindows(uint64_t size, const WindowFiller& fill);

// Whether it is large and stored transposed, so that each pass along its rows would go through its pages many times.
bool IsSlowInRowOrder(const TensorView& view);

// A copy in row-major order.
Result<Tensor> MadeDense(const Tensor& tensor);
// Such a copy only of a tensor that is slow without, and only if there is room.
inline Tensor QuickInRowOrder(const Tensor& tensor) {
  return IsSlowInRowOrder(tensor.view) ? MadeDense(tensor).value_or(tensor) : tensor;
}

}  // namespace dumpdiff
