#include "formats/tensor_files/reader.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdlib>

namespace dumpdiff {
namespace {

Result<Tensor> UnpackNibbles(Bytes packed, ElementType type, Shape shape) {
  const auto codes = HeapBytes::Allocate(2 * packed.size());
  if (!codes) return Forward(codes);
  std::byte* to = (*codes)->Data();
  for (size_t i = 0; i < packed.size(); ++i) {
    to[2 * i] = packed[i] & std::byte{0x0F};
    to[2 * i + 1] = packed[i] >> 4;
  }
  return Tensor::In(*codes, to, type, std::move(shape));
}

template <size_t kWidth>
void CopyReversed(Bytes from, std::byte* to) {
  for (size_t at = 0; at < from.size(); at += kWidth) std::reverse_copy(&from[at], &from[at] + kWidth, to + at);
}

}  // namespace

std::string_view ExtensionOf(std::string_view name) {
  const size_t dot = name.find_last_of("./");
  return dot == std::string_view::npos || name[dot] == '/' ? "" : name.substr(dot);
}

TensorEntry ReadyEntry(std::string name, Result<Tensor> tensor, std::string note) {
  return {std::move(name), [tensor = std::move(tensor)] { return tensor; }, std::move(note)};
}

Result<std::shared_ptr<HeapBytes>> HeapBytes::Allocate(uint64_t size) {
  void* data = std::malloc(std::max<uint64_t>(size, 1));
  if (data == nullptr) return Fail("there is not enough memory for its {} bytes", size);
  return std::make_shared<HeapBytes>(static_cast<std::byte*>(data));
}

HeapBytes::~HeapBytes() { std::free(data_); }

Result<uint64_t> StoredType::BytesFor(const Shape& shape) const {
  Shape in_values = shape;
  if (packing == Packing::kComplex) in_values.push_back(2);
  const std::optional<int64_t> count = CheckedElementCount(in_values);
  if (!count) return Fail("impossible shape {}: it is negative or overflows", ShapeText(shape));
  return packing == Packing::kNibbles ? (*count + 1) / 2 : *count * BytesOf(element);
}

std::string StoredType::Note() const {
  return packing == Packing::kComplex ? fmt::format("complex numbers read as pairs of {}", NameOf(element)) : "";
}

Result<Tensor> DenseTensorIn(const Payload& payload, StoredType type, Shape shape) {
  const Result<uint64_t> expected = type.BytesFor(shape);
  if (!expected) return Forward(expected);
  const size_t size = payload.bytes.size();
  if (size != *expected) {
    return Fail("{}: it holds {} bytes of data, but {}{} {} takes {}", size < *expected ? "truncated" : "oversized",
                size, type.packing == Packing::kComplex ? "complex " : "", NameOf(type.element), ShapeText(shape),
                *expected);
  }
  if (type.packing == Packing::kNibbles) return UnpackNibbles(payload.bytes, type.element, std::move(shape));
  if (type.packing == Packing::kComplex) shape.push_back(2);
  return Tensor::In(payload.storage, payload.bytes.data(), type.element, std::move(shape));
}

Result<Tensor> FromBigEndian(Tensor tensor) {
  constexpr size_t kWindow = size_t{1} << 20;
  const size_t width = BytesOf(tensor.view.type);
  if (width == 1) return tensor;
  const Bytes stored = tensor.view.Span();
  const auto copy = HeapBytes::Allocate(stored.size());
  if (!copy) return Forward(copy);
  const auto reverse = width == 2 ? CopyReversed<2> : (width == 4 ? CopyReversed<4> : CopyReversed<8>);
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(size_t{0}, stored.size(), kWindow, [&](size_t at) {
      const Bytes window = stored.subspan(at, std::min(kWindow, stored.size() - at));
      reverse(window, (*copy)->Data() + at);
      tensor.storage->DoneReading(window);
    });
  });
  tensor.view.data = (*copy)->Data();
  tensor.view.storage = copy->get();
  tensor.storage = *copy;
  return tensor;
}

}  // namespace dumpdiff
