#include "formats/core/nz_layout.h"

#include <cstring>
#include <utility>

namespace dumpdiff {

NzLayout::NzLayout(const Shape& shape, size_t element_bytes)
    : rows_(shape[shape.size() - 2]),
      columns_(shape.back()),
      block_(static_cast<int64_t>(32 / element_bytes)),
      padded_rows_((rows_ + 15) / 16 * 16),
      padded_columns_((columns_ + block_ - 1) / block_ * block_) {
  for (size_t axis = 0; axis + 2 < shape.size(); ++axis) batches_ *= shape[axis];
}

int64_t NzLayout::StoredIndex(int64_t flat_index) const {
  const int64_t column = flat_index % columns_;
  const int64_t row = flat_index / columns_ % rows_;
  const int64_t batch = flat_index / columns_ / rows_;
  return batch * padded_rows_ * padded_columns_ + (column / block_ * padded_rows_ + row) * block_ + column % block_;
}

Tensor UndoNz(const std::byte* stored, ElementType type, const Shape& shape) {
  const size_t bytes = BytesOf(type);
  const NzLayout layout(shape, bytes);
  const int64_t count = ElementCount(shape);
  std::vector<std::byte> elements(count * bytes);
  for (int64_t i = 0; i < count; ++i) std::memcpy(&elements[i * bytes], stored + layout.StoredIndex(i) * bytes, bytes);
  return Tensor::Owning(std::move(elements), type, shape);
}

}  // namespace dumpdiff
