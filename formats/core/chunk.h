#pragma once

#include <optional>

#include "formats/core/scratch.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// The innermost axis along which the elements are adjacent and more than one, if there is any.
std::optional<size_t> AdjacentAxisOf(const TensorView& view);

// The elements of a view of a few megabytes, wherever they are quickest to read in row-major order.
class Chunk {
 public:
  explicit Chunk(const TensorView& view);

  const TensorView& View() const { return copy_ ? *copy_ : view_; }

 private:
  const TensorView& view_;
  Scratch scratch_;
  std::optional<TensorView> copy_;
  std::optional<ReadWindow> window_;
};

}  // namespace dumpdiff
