#include <algorithm>
#include <array>
#include <cstring>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/tensor_file.h"
#include "pipeline/library/bindings.h"

namespace dumpdiff {
namespace {

ElementType TypeToLoad(ElementType stored, const std::vector<std::string>& wanted) {
  if (std::find(wanted.begin(), wanted.end(), NameOf(stored)) != wanted.end()) return stored;
  if (IsFloat(stored)) return ElementType::kFloat32;
  return stored == ElementType::kInt4 ? ElementType::kInt8 : stored;
}

void CopyElements(const TensorView& view, ElementType type, std::byte* target) {
  constexpr int64_t kBlock = 4096;
  std::array<std::byte, 8 * kBlock> gathered;
  std::array<float, kBlock> widened;
  const ReadWindow window(view);
  const int64_t total = view.Count();
  for (int64_t first = 0; first < total; first += kBlock) {
    const int64_t count = std::min(kBlock, total - first);
    const void* elements = view.Read(first, count, gathered.data());
    if (BytesOf(type) != BytesOf(view.type)) {
      DecodeElements(view.type, static_cast<const std::byte*>(elements), count, widened.data());
      elements = widened.data();
    }
    std::memcpy(target + first * BytesOf(type), elements, count * BytesOf(type));
  }
}

}  // namespace

Status LoadTensors(const LoadRequest& request, const TensorAllocator& allocate) {
  ReadOptions options{.shape = request.shape};
  if (request.dtype) options.dtype = ParseElementType(*request.dtype);
  if (request.dtype && !options.dtype) return Fail("there is no element type named '{}'", *request.dtype);
  if (request.shape && !CheckedElementCount(*request.shape)) {
    return Fail("the shape {} is negative or too large", ShapeText(*request.shape));
  }
  const Result<TensorFile> file = OpenTensorFile(request.path, options);
  if (!file) return Forward(file);
  for (const TensorEntry& entry : file->tensors) {
    if (request.name && entry.name != *request.name) continue;
    const Result<Tensor> tensor = entry.load();
    if (!tensor) return Forward(tensor);
    const ElementType type = TypeToLoad(tensor->view.type, request.wanted_types);
    CopyElements(tensor->view, type, allocate(entry.name, type, tensor->view.shape));
    if (Status intact = tensor->CheckIntact(); !intact) return intact;
  }
  return {};
}

}  // namespace dumpdiff
