#include "pipeline/sources/pypto/golden_catalog.h"

#include <algorithm>

namespace dumpdiff {

bool Golden::IsEmpty() const {
  return std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent <= 0; });
}

const Golden* GoldenCatalog::WholeTensor(int32_t raw_magic, const Loops& loops) const {
  const auto found = whole_tensors_.find(raw_magic);
  if (found == whole_tensors_.end()) return nullptr;
  const Loops sorted = SortedByName(loops);
  const Golden* agreeing = nullptr;
  for (auto golden = found->second.rbegin(); golden != found->second.rend(); ++golden) {
    if (loops.empty() || loop_sets_[golden->loops] == sorted) return &*golden;
    if (agreeing == nullptr && LoopsAgree(loop_sets_[golden->loops], loops)) agreeing = &*golden;
  }
  return agreeing;
}

Result<Tensor> GoldenCatalog::Open(const Golden& golden, IoPolicy policy, uint64_t& bytes_read) const {
  if (!IsPlainFileName(golden.file)) return Fail("the index names '{}', which lies outside its folder", golden.file);
  if (golden.type == nullptr || !golden.type->element) {
    return Fail("{}: row {} of the index gives no type that can be decoded", PathOf(golden), golden.number);
  }
  const Shape shape = golden.FileShape();
  policy.expected_size = CheckedElementCount(shape).value_or(0) * golden.type->StoredBytes();
  const auto file = InputFile::Open(phases_[golden.phase], std::string(golden.file), policy);
  if (!file) return Forward(file);
  bytes_read += (*file)->Content().size();
  Result<Tensor> tensor = DecodePyptoTensor(*file, (*file)->Content(), *golden.type, shape);
  if (!tensor) return Forward(PathOf(golden), tensor);
  return tensor;
}

}  // namespace dumpdiff
