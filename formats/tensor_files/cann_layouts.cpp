#include "formats/tensor_files/cann_layouts.h"

#include <algorithm>
#include <utility>

#include "formats/tensor_files/decoded_bytes.h"

namespace dumpdiff {
namespace {

constexpr uint64_t kCannNhwc = 1;
constexpr uint64_t kCannNc1hwc0 = 3;

// The upper bits hold a sub-format.
uint64_t MainFormatOf(const CannOperand& operand) { return operand.format & 0xFF; }

// 50 to 54 differ from 29 only in fixing C0, which the shape tells anyway.
bool IsFractalNz(uint64_t format) { return format == 29 || (format >= 50 && format <= 54); }

bool CanUndoNz(const CannOperand& operand) {
  return IsFractalNz(MainFormatOf(operand)) && operand.shape.size() >= 4 && !operand.original_shape.empty();
}

bool CanUndoChannelBlocks(const CannOperand& operand) {
  const size_t rank = operand.original_shape.size();
  return MainFormatOf(operand) == kCannNc1hwc0 && operand.shape.size() == 5 && rank >= 1 && rank <= 4;
}

// (..., C1, R1, R0, C0) becomes (..., R1 * R0, C1 * C0), of which the original shape is the upper left corner.
Result<Tensor> UndoFractalNz(Tensor stored, const CannOperand& operand) {
  const std::span<const int64_t> block = std::span(operand.shape).last(4);
  const Shape& logical = operand.original_shape;
  const int64_t count = stored.view.Count();
  const std::optional<int64_t> logical_count = CheckedElementCount(logical);
  if (logical_count == 0) return Tensor::In(stored.storage, stored.view.data, stored.view.type, logical);
  const auto misfit = [&] {
    return Fail("its FRACTAL_NZ shape {} does not hold its original shape {}", ShapeText(operand.shape),
                ShapeText(logical));
  };
  if (!logical_count || count == 0 || stored.view.shape != operand.shape) return misfit();
  const int64_t rows = block[1] * block[2];
  const int64_t columns = block[0] * block[3];
  const int64_t batches = count / (rows * columns);
  const int64_t logical_rows = logical.size() > 1 ? logical[logical.size() - 2] : 1;
  if (logical_rows > rows || logical.back() > columns || *logical_count / logical_rows / logical.back() != batches) {
    return misfit();
  }
  stored.view.shape = {batches, logical_rows, block[0], block[3]};
  stored.view.strides = {rows * columns, block[3], rows * block[3], 1};
  Result<Tensor> tensor = MadeDense(stored);
  if (!tensor) return tensor;
  Shape padded = logical;
  padded.back() = columns;
  tensor->view.shape = logical;
  tensor->view.strides = RowMajorStrides(padded);
  return tensor;
}

// (N, C1, H, W, C0) becomes (N, H, W, C1 * C0), whose first channels are the original's.
Result<Tensor> UndoChannelBlocks(Tensor stored, const CannOperand& operand) {
  const Shape& logical = operand.original_shape;
  if (CheckedElementCount(logical) == 0) return Tensor::In(stored.storage, stored.view.data, stored.view.type, logical);
  const Shape& blocked = operand.shape;
  const int64_t room = stored.view.Count() > 0 && stored.view.shape == blocked ? blocked[1] * blocked[4] : 0;
  const Shape others = {blocked[0], blocked[2], blocked[3]};
  // An original of a lower rank lacks axes of one element.
  const auto has_channels_at = [&](size_t axis) {
    if (axis >= logical.size() || logical[axis] > room || logical[axis] <= 0) return false;
    Shape rest = logical;
    rest.erase(rest.begin() + static_cast<ptrdiff_t>(axis));
    Shape wanted = others;
    for (Shape* list : {&rest, &wanted}) {
      if (logical.size() < 4) list->erase(std::remove(list->begin(), list->end(), 1), list->end());
    }
    return rest == wanted;
  };
  const size_t last = logical.size() - 1;
  Shape axes = {logical.size() == 3 ? 0 : 1, static_cast<int64_t>(last), 0};
  if (operand.original_format == kCannNhwc) std::swap(axes[0], axes[1]);
  const auto channels = std::ranges::find_if(axes, has_channels_at);
  if (channels == axes.end()) {
    return Fail("its NC1HWC0 shape {} does not hold its original shape {}", ShapeText(blocked), ShapeText(logical));
  }
  for (Shape* list : {&stored.view.shape, &stored.view.strides})
    std::rotate(list->begin() + 1, list->begin() + 2, list->begin() + 4);
  Result<Tensor> tensor = MadeDense(stored);
  if (!tensor) return tensor;
  tensor->view.shape = logical;
  tensor->view.strides = logical;
  int64_t stride = room;
  for (int64_t axis = std::ssize(logical); axis-- > 0;)
    tensor->view.strides[axis] = axis == *channels ? 1 : std::exchange(stride, stride * logical[axis]);
  return tensor;
}

}  // namespace

Result<Tensor> InLogicalLayout(Tensor stored, const CannOperand& operand) {
  if (CanUndoNz(operand)) return UndoFractalNz(std::move(stored), operand);
  return CanUndoChannelBlocks(operand) ? UndoChannelBlocks(std::move(stored), operand) : stored;
}

std::string LayoutNote(const CannOperand& operand) {
  if (CanUndoNz(operand)) return "FRACTAL_NZ undone";
  if (CanUndoChannelBlocks(operand)) return "NC1HWC0 undone";
  const uint64_t format = MainFormatOf(operand);
  const bool is_blocked = IsFractalNz(format) || format == kCannNc1hwc0 ||
                          (!operand.original_shape.empty() && operand.original_shape != operand.shape);
  return is_blocked ? fmt::format("CANN format {} read as stored, padding included", format) : "";
}

}  // namespace dumpdiff
