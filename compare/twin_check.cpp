#include "compare/twin_check.h"

#include "compare/measure.h"
#include "compare/simd/identity_kernel.h"

namespace dumpdiff {
namespace {

bool IsMatrixOfLongRows(const TensorView& view) {
  constexpr size_t kShortestRow = 64;
  const size_t rank = view.shape.size();
  return rank > 1 && view.Count() > 0 && view.Count() == view.shape[rank - 2] * view.shape.back() &&
         view.strides.back() == 1 && view.strides[rank - 2] >= view.shape.back() &&
         view.shape.back() * BytesOf(view.type) >= kShortestRow;
}

SpacedRows RowsFrom(const TensorView& matrix, size_t row) {
  const size_t pitch = matrix.strides[matrix.strides.size() - 2] * BytesOf(matrix.type);
  return {matrix.data + row * pitch, pitch};
}

}  // namespace

TwinCheck::TwinCheck(const TensorView& golden, const TensorView& twin) : golden_(golden), twin_(twin) {
  if (golden.type == twin.type && golden.shape == twin.shape && IsMatrixOfLongRows(golden) && IsMatrixOfLongRows(twin))
    row_length_ = golden.shape.back();
}

ComingRows TwinCheck::From(int64_t flat_index) const {
  if (row_length_ == 0 || !is_same_) return {golden_.Element(flat_index)};
  const size_t bytes = BytesOf(twin_.type);
  const size_t column = flat_index % row_length_;
  const SpacedRows rows = RowsFrom(twin_, flat_index / row_length_);
  return {rows.first + column * bytes, column, rows.pitch - row_length_ * bytes, UINT32_MAX / row_length_ + 1};
}

void TwinCheck::Reach(int64_t flat_index) {
  if (row_length_ == 0 || !is_same_) return;
  const size_t rows = flat_index / row_length_;
  is_same_ = HaveSameBytes(RowsFrom(twin_, rows_checked_), RowsFrom(golden_, rows_checked_), rows - rows_checked_,
                           row_length_ * BytesOf(twin_.type));
  rows_checked_ = rows;
}

bool TwinCheck::Finish() {
  if (rows_checked_ == 0) return is_same_ && Identical(twin_, golden_);
  Reach(golden_.Count());
  return is_same_;
}

}  // namespace dumpdiff
