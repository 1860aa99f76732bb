// Ascend's NZ layout. A matrix is cut into column blocks of 32 bytes, with its rows padded to a multiple of 16, and is
// stored as [batch][column block][row][column in block].
#pragma once

#include "formats/core/tensor_view.h"

namespace dumpdiff {

class NzLayout {
 public:
  // `shape` is the logical one, of rank 2 or more.
  NzLayout(const Shape& shape, size_t element_bytes);

  // Padding included.
  int64_t StoredCount() const { return batches_ * padded_rows_ * padded_columns_; }
  int64_t StoredIndex(int64_t flat_index) const;

 private:
  int64_t rows_;
  int64_t columns_;
  int64_t block_;
  int64_t padded_rows_;
  int64_t padded_columns_;
  int64_t batches_ = 1;
};

// The row-major tensor of `shape` whose NZ form, padding included, is at `stored`.
Tensor UndoNz(const std::byte* stored, ElementType type, const Shape& shape);

}  // namespace dumpdiff
