#include "formats/tensor_files/reader.h"

#include <algorithm>
#include <cstdlib>

#include "formats/tensor_files/decoded_bytes.h"

namespace dumpdiff {
namespace {

// Gives each 4-bit element a byte of its own, and extends the sign of int4.
Result<Tensor> UnpackNibbles(const Payload& packed, StoredType type, Shape shape) {
  const size_t per_byte = type.packing == Packing::kNibbles ? 2 : 1;
  const int sign = type.element == ElementType::kInt4 ? 8 : 0;
  const auto unpack = [&](uint64_t offset, std::span<std::byte> window) {
    const Bytes from = packed.bytes.subspan(offset / per_byte, window.size() / per_byte);
    for (size_t i = 0; i < from.size(); ++i) {
      const auto both = static_cast<int>(from[i]);
      window[per_byte * i] = static_cast<std::byte>(((both & 0x0F) ^ sign) - sign);
      if (per_byte == 2) window[2 * i + 1] = static_cast<std::byte>(((both >> 4) ^ sign) - sign);
    }
    packed.storage->DoneReading(from);
    return Status{};
  };
  const Result<Payload> codes = DecodeInWindows(per_byte * packed.bytes.size(), unpack);
  if (!codes) return Forward(codes);
  return Tensor::In(codes->storage, codes->bytes.data(), type.element, std::move(shape));
}

template <typename Word>
void CopyReversed(Bytes from, std::byte* to) {
  for (size_t at = 0; at < from.size(); at += sizeof(Word)) {
    StoreAt(to + at, static_cast<Word>(__builtin_bswap64(LoadAt<Word>(&from[at])) >> (64 - 8 * sizeof(Word))));
  }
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
  if (type.packing == Packing::kNibbles || type.element == ElementType::kInt4) {
    return UnpackNibbles(payload, type, std::move(shape));
  }
  if (type.packing == Packing::kComplex) shape.push_back(2);
  Tensor tensor = Tensor::In(payload.storage, payload.bytes.data(), type.element, std::move(shape));
  if (type.packing == Packing::kComplex) tensor.numbers = Numbers::kComplex;
  return tensor;
}

Result<Tensor> FromBigEndian(Tensor tensor) {
  const size_t width = BytesOf(tensor.view.type);
  if (width == 1) return tensor;
  const Bytes stored = tensor.view.Span();
  const auto reverse =
      width == 2 ? CopyReversed<uint16_t> : (width == 4 ? CopyReversed<uint32_t> : CopyReversed<uint64_t>);
  const Result<Payload> copy = DecodeInWindows(stored.size(), [&](uint64_t offset, std::span<std::byte> window) {
    const Bytes from = stored.subspan(offset, window.size());
    tensor.storage->WillRead(from);
    reverse(from, window.data());
    tensor.storage->DoneReading(from);
    return Status{};
  });
  if (!copy) return Forward(copy);
  tensor.view.data = copy->bytes.data();
  tensor.view.storage = copy->storage.get();
  tensor.storage = copy->storage;
  return tensor;
}

}  // namespace dumpdiff
