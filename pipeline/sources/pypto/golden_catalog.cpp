#include "pipeline/sources/pypto/golden_catalog.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "compare/measure.h"

namespace dumpdiff {
namespace {

constexpr int64_t kLargestResident = int64_t{32} << 20;

}  // namespace

// Each column of tiles mostly has a call-op of its own, and would read all the others' bytes again, unless the file is
// small enough to be kept. Reading a file twice costs more than mapping it.
bool GoldenCatalog::IsOpenedWhole(const Golden& golden, const Shape& shape, const Box& box) {
  constexpr int64_t kKeptInStretches = int64_t{2} << 20;
  if (!IsPlainFileName(golden.file) || golden.type->packed) return true;  // only Open refuses or unpacks these
  const int64_t bytes = ElementCount(shape) * static_cast<int64_t>(golden.type->StoredBytes());
  return bytes > kKeptInStretches && bytes <= kLargestResident && shape.size() > 1 &&
         shape.back() >= 2 * box.extent.back();
}

bool Golden::IsEmpty() const {
  return std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent <= 0; });
}

const Golden* GoldenCatalog::WholeTensor(int32_t raw_magic, const Loops& loops) const {
  const auto found = wholes_of_magic_.find(raw_magic);
  if (found == wholes_of_magic_.end()) return nullptr;
  const std::optional<uint32_t> last =
      loops.empty() ? found->second.end - 1 : whole_loops_->LastThatAgrees(found->second, loops);
  return last ? &wholes_[*last] : nullptr;
}

ExpectedFile GoldenCatalog::FileOf(const Golden& golden) const {
  if (!IsPlainFileName(golden.file) || golden.type == nullptr || !golden.type->element) return {};
  return {&FolderOf(golden), golden.file,
          CheckedElementCount(golden.FileShape()).value_or(0) * golden.type->StoredBytes()};
}

Result<Tensor> GoldenCatalog::Open(const Golden& golden, const IoPolicy& policy, uint64_t& bytes_read,
                                   std::shared_ptr<const InputFile> file) const {
  if (!file) {
    if (!IsPlainFileName(golden.file)) return Fail("the index names '{}', which lies outside its folder", golden.file);
    if (golden.type == nullptr || !golden.type->element)
      return Fail("{}: row {} of the index gives no type that can be decoded", PathOf(golden), golden.number);
    auto opened = InputFile::Open(FolderOf(golden), golden.file, policy);
    if (!opened) return Forward(opened);
    file = std::move(*opened);
  }
  const Bytes content = file->Content();
  bytes_read += content.size();
  Result<Tensor> tensor = DecodePyptoTensor(std::move(file), content, *golden.type, golden.FileShape());
  if (!tensor) return Forward(PathOf(golden), tensor);
  return tensor;
}

std::unique_ptr<GoldenCatalog::Stretches> GoldenCatalog::MakeStretches() {
  const int threads = tbb::this_task_arena::max_concurrency();
  return std::make_unique<Stretches>(12 + 2 * threads, int64_t{2 + threads} << 20);
}

std::shared_ptr<const Result<Tensor>> GoldenCatalog::ReadStretchAround(const Golden& golden, const Shape& shape,
                                                                       const Box& box, const IoPolicy& policy,
                                                                       int64_t& first) const {
  constexpr int64_t kUnitBytes = int64_t{128} << 10;
  constexpr int64_t kMostReadForEachUsed = 8;
  if (shape.empty() || box.Empty() || IsOpenedWhole(golden, shape, box)) return nullptr;
  const auto bytes = static_cast<int64_t>(golden.type->StoredBytes());
  const int64_t unit = kUnitBytes / bytes;
  const int64_t count = ElementCount(shape);
  // Whole rows, so that the tiles side by side lie in one stretch.
  Shape corner = box.offset;
  corner.back() = shape.size() == 1 ? corner.back() : 0;
  first = FlatIndexOf(corner, shape) / unit * unit;
  for (size_t axis = 0; axis < shape.size(); ++axis) corner[axis] += box.extent[axis] - 1;
  if (shape.size() > 1) corner.back() = shape.back() - 1;
  const int64_t end = std::min((FlatIndexOf(corner, shape) / unit + 1) * unit, count);
  if (end - first > 2 * unit + kMostReadForEachUsed * ElementCount(box.extent) ||
      std::cmp_greater((end - first) * bytes, policy.read_limit))
    return nullptr;
  const auto read = [&]() -> Result<Tensor> {
    const Descriptor file = OpenOfSize(FolderOf(golden), golden.file, count * bytes);
    const auto part = InputFile::ReadPart(file, first * bytes, end * bytes);
    if (!part) return Fail("opening the whole file tells why");
    return Tensor::In(part, part->Content().data(), *golden.type->element, {end - first});
  };
  auto stretch = stretches_->Get({golden.phase, golden.file, first, end}, read, (end - first) * bytes);
  return *stretch ? stretch : nullptr;
}

Result<Tensor> GoldenCatalog::OpenBox(const Golden& golden, const Shape& shape, const Box& box,
                                      const IoPolicy& policy) const {
  int64_t first = 0;
  std::shared_ptr<const Result<Tensor>> stretch = ReadStretchAround(golden, shape, box, policy, first);
  if (!stretch) {
    const int64_t bytes = ElementCount(shape) * static_cast<int64_t>(golden.type->StoredBytes());
    uint64_t counted_by_box = 0;
    const auto open = [&] { return Open(golden, {policy.read_limit, kLargestResident}, counted_by_box); };
    stretch = stretches_->Get({golden.phase, golden.file, 0, -1}, open, bytes <= kLargestResident ? bytes : 0);
    first = 0;
  }
  if (!*stretch) return *stretch;
  const TensorView& flat = (*stretch)->view;
  const int64_t corner = box.Empty() ? 0 : FlatIndexOf(box.offset, shape) - first;
  return Tensor{{flat.data + corner * BytesOf(flat.type), flat.type, box.extent, RowMajorStrides(shape), flat.storage},
                (*stretch)->storage};
}

bool GoldenCatalog::BoxHolds(const Golden& golden, const Shape& shape, const Box& box, const TensorView& values,
                             const IoPolicy& policy) const {
  constexpr int64_t kSlabBytes = int64_t{256} << 10;
  if (values.type != *golden.type->element || values.shape != box.extent) return false;
  const auto bytes = static_cast<int64_t>(golden.type->StoredBytes());
  const Shape strides = RowMajorStrides(shape);
  const size_t axis = std::ranges::find_if(box.extent, [](int64_t extent) { return extent > 1; }) - box.extent.begin();
  if (values.Count() * bytes <= kSlabBytes || strides[axis] * bytes > kSlabBytes ||
      box.extent[axis] * strides[axis] > 2 * values.Count() || policy.read_limit == 0) {
    const Result<Tensor> part = OpenBox(golden, shape, box, policy);
    return part && Identical(part->view, values) && part->IsUncut();
  }
  const int64_t thickness = kSlabBytes / (strides[axis] * bytes);
  const Descriptor file = OpenOfSize(FolderOf(golden), golden.file, ElementCount(shape) * bytes);
  for (Box slab = Box::Whole(box.extent); slab.offset[axis] < box.extent[axis]; slab.offset[axis] += thickness) {
    slab.extent[axis] = std::min(thickness, box.extent[axis] - slab.offset[axis]);
    const int64_t begin = (FlatIndexOf(box.offset, shape) + slab.offset[axis] * strides[axis]) * bytes;
    int64_t end = begin + bytes;
    for (size_t each = 0; each < shape.size(); ++each) end += (slab.extent[each] - 1) * strides[each] * bytes;
    const auto part = InputFile::ReadPart(file, begin, end);
    if (!part || !Identical({part->Content().data(), values.type, slab.extent, strides}, values.Slice(slab)))
      return false;
  }
  return true;
}

}  // namespace dumpdiff
