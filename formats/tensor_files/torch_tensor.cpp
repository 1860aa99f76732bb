#include "formats/tensor_files/torch_tensor.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "formats/tensor_files/pickled_values.h"

namespace dumpdiff {
namespace {

struct TorchType {
  std::string_view storage;
  std::string_view dtype;  // where ParseElementType does not know it
  StoredType stored;
};

constexpr std::array<TorchType, 14> kTorchTypes = {{
    {"DoubleStorage", "", {ElementType::kFloat64}},
    {"FloatStorage", "", {ElementType::kFloat32}},
    {"HalfStorage", "", {ElementType::kFloat16}},
    {"BFloat16Storage", "", {ElementType::kBFloat16}},
    {"LongStorage", "", {ElementType::kInt64}},
    {"IntStorage", "", {ElementType::kInt32}},
    {"ShortStorage", "", {ElementType::kInt16}},
    {"CharStorage", "", {ElementType::kInt8}},
    {"ByteStorage", "", {ElementType::kUint8}},
    {"UntypedStorage", "", {ElementType::kUint8}},
    {"BoolStorage", "", {ElementType::kBool}},
    {"ComplexHalfStorage", "complex32", {ElementType::kFloat16, Packing::kComplex}},
    {"ComplexFloatStorage", "complex64", {ElementType::kFloat32, Packing::kComplex}},
    {"ComplexDoubleStorage", "complex128", {ElementType::kFloat64, Packing::kComplex}},
}};

constexpr std::string_view kNpuBuilder = "_rebuild_npu_tensor";
constexpr std::string_view kBuilderWithDtype = "_rebuild_tensor_v3";

bool IsPickledCount(const PickleNode* node) { return node->kind == PickleNode::Kind::kInteger && node->integer >= 0; }

// Applies the arguments after the six that all of PyTorch's tensor builders share.
Status ApplyLaterArguments(std::string_view builder, std::span<const PickleNode* const> later, TorchTensor& tensor) {
  if (builder == kBuilderWithDtype) {
    const std::optional<StoredType> type = later.empty() ? std::nullopt : TorchTypeOf(*later[0]);
    if (!type) return Fail("unsupported dtype 'torch.{}'", later.empty() ? "" : later[0]->text.substr(0, 40));
    tensor.storage.type = *type;
  }
  // What torch_npu adds says which layout to give the tensor on the device. The saved bytes are plain.
  if (later.empty() || later.back()->kind != PickleNode::Kind::kDictionary) return {};
  tensor.is_negated = (*later.back())["neg"].integer != 0;
  tensor.is_conjugated = (*later.back())["conj"].integer != 0 && tensor.storage.type.packing == Packing::kComplex;
  return {};
}

Result<Tensor> ViewOfStorage(const Payload& storage, const TorchTensor& tensor) {
  const StoredType type = tensor.storage.type;
  const int64_t parts = type.packing == Packing::kComplex ? 2 : 1;
  const size_t width = parts * BytesOf(type.element);
  const auto available = static_cast<int64_t>(storage.bytes.size() / width);
  Shape shape = tensor.shape;
  if (parts == 2) shape.push_back(2);
  if (!CheckedElementCount(shape)) return Fail("impossible shape {}: it overflows", ShapeText(shape));
  Tensor viewed = Tensor::In(storage.storage, storage.bytes.data(), type.element, std::move(shape));
  if (viewed.view.Count() == 0) return viewed;

  // Wide holds 64-bit integers exactly, and their products without overflow.
  const auto first = static_cast<Wide>(tensor.storage.offset) + static_cast<Wide>(tensor.offset);
  Wide last = first;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    last += static_cast<Wide>(tensor.shape[axis] - 1) * static_cast<Wide>(tensor.strides[axis]);
  }
  if (last >= static_cast<Wide>(available)) {
    return Fail("its offset {}, shape {} and strides {} reach outside its storage of {} elements", tensor.offset,
                ShapeText(tensor.shape), ShapeText(tensor.strides), available);
  }
  if (ElementCount(tensor.shape) > std::max(available, kMaxExpandedElements)) {
    return Fail("its shape {} expands its storage past the limit of {} elements", ShapeText(tensor.shape),
                kMaxExpandedElements);
  }
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] > 1) viewed.view.strides[axis] = tensor.strides[axis] * parts;
  }
  viewed.view.data += static_cast<size_t>(first) * width;
  return viewed;
}

// A copy with the values that a negated or conjugated view stands for.
Result<Tensor> WithSignsResolved(const Tensor& stored, const TorchTensor& tensor) {
  const TensorView& view = stored.view;
  const size_t width = BytesOf(view.type);
  const std::array negates = {tensor.is_negated, tensor.is_negated != tensor.is_conjugated};
  const Result<Payload> copy = DecodeInWindows(view.Count() * width, [&](uint64_t offset, std::span<std::byte> window) {
    std::memmove(window.data(), view.Read(offset / width, window.size() / width, window.data()), window.size());
    for (size_t i = 0; i < window.size() / width; ++i) {
      if (!negates[i % 2]) continue;
      uint64_t bits = 0;
      std::memcpy(&bits, &window[i * width], width);
      bits = IsFloat(view.type) ? bits ^ (uint64_t{1} << (8 * width - 1)) : -bits;
      std::memcpy(&window[i * width], &bits, width);
    }
    return Status{};
  });
  if (!copy) return Forward(copy);
  return Tensor::In(copy->storage, copy->bytes.data(), view.type, view.shape);
}

}  // namespace

std::optional<StoredType> TorchTypeOf(const PickleNode& global) {
  if (global.kind != PickleNode::Kind::kGlobal || !global.module.starts_with("torch") || global.text.empty()) {
    return std::nullopt;
  }
  for (const TorchType& known : kTorchTypes) {
    if (global.text == known.storage || global.text == known.dtype) return known.stored;
  }
  const std::optional<ElementType> type = ParseElementType(global.text);
  if (!type || *type == ElementType::kInt4 || *type == ElementType::kFloat4E2M1) return std::nullopt;
  return StoredType{*type};
}

bool IsTorchTensorBuilder(const PickleNode& global) {
  if (global.module.starts_with("torch_npu")) return global.text == kNpuBuilder;
  return global.module == "torch._utils" &&
         (global.text == "_rebuild_tensor" || global.text == "_rebuild_tensor_v2" || global.text == kBuilderWithDtype);
}

Result<TorchStorage> ParseTorchStorage(const PickleNode& persistent_id) {
  if (persistent_id.kind != PickleNode::Kind::kPersistentId) return Fail("its storage is not in the file");
  const std::vector<const PickleNode*>& id = persistent_id.items[0]->items;
  if (id.size() < 5 || id[0]->text != "storage" || id[2]->kind != PickleNode::Kind::kText || id[2]->text.size() > 255) {
    return Fail("its pickle is damaged: a persistent id names no storage");
  }
  const std::optional<StoredType> type = TorchTypeOf(*id[1]);
  if (!type) return Fail("unsupported storage class '{}'", id[1]->text.substr(0, 40));
  const bool is_view = id.size() > 5 && id[5]->items.size() == 3 && IsPickledCount(id[5]->items[1]);
  return TorchStorage{std::string(id[2]->text), *type, is_view ? id[5]->items[1]->integer : 0};
}

Result<TorchTensor> ParseTorchTensor(const PickleNode& builder, const PickleNode& arguments) {
  const std::span<const PickleNode* const> given = arguments.items;
  if (given.size() < 4) return Fail("its pickle is damaged: a tensor lacks arguments");
  Result<TorchStorage> storage = ParseTorchStorage(*given[0]);
  if (!storage) return Forward(storage);
  const std::optional<Shape> shape = PickledCounts(*given[2]);
  if (!shape || !CheckedElementCount(*shape)) return Fail("impossible shape: it is negative or overflows");
  const std::optional<Shape> strides = PickledCounts(*given[3]);
  if (!IsPickledCount(given[1]) || !strides || strides->size() != shape->size()) {
    return Fail("its offset or strides are negative, overflow or do not go with its shape {}", ShapeText(*shape));
  }
  TorchTensor tensor{std::move(*storage), given[1]->integer, *shape, *strides};
  const Status applied = ApplyLaterArguments(builder.text, given.subspan(std::min<size_t>(6, given.size())), tensor);
  if (!applied) return Forward(applied);
  return tensor;
}

Result<Tensor> TorchTensorIn(const Payload& storage, const TorchTensor& tensor, bool big_endian) {
  Result<Tensor> values = ViewOfStorage(storage, tensor);
  if (values && big_endian) values = FromBigEndian(std::move(*values));
  if (values && (tensor.is_negated || tensor.is_conjugated)) values = WithSignsResolved(*values, tensor);
  if (values && tensor.storage.type.packing == Packing::kComplex) values->numbers = Numbers::kComplex;
  return values;
}

}  // namespace dumpdiff
