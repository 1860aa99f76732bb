// Each block goes the fastest way that is exact for it: float lanes, double lanes, or double lanes for its ordinary
// elements and the scalar twin for the rest.
#include "compare/simd/vector_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/vector_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "compare/simd/lane_kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

bool FitsFloat32(ElementType type) { return BytesOf(type) <= 2 || type == ElementType::kFloat32; }

template <class Loader>
size_t DecodeWholeVectors(const std::byte* elements, size_t count, double* values) {
  const size_t lanes = hn::Lanes(Tag<float>());
  Buffer<float, kMostLanes> narrow;
  size_t done = 0;
  for (; done + lanes <= count; done += lanes) {
    hn::Store(Loader::Load(elements, done), Tag<float>(), narrow.data());
    for (size_t i = 0; i < lanes; i += hn::Lanes(Tag<double>())) {
      hn::StoreU(LoadWide(&narrow[i]), Tag<double>(), values + done + i);
    }
  }
  return done;
}

void DecodeOnTarget(ElementType type, const std::byte* elements, size_t count, double* values) {
  size_t done = 0;
  if (type == ElementType::kFloat16) done = DecodeWholeVectors<Float16Loader>(elements, count, values);
  if (type == ElementType::kBFloat16) done = DecodeWholeVectors<BFloat16Loader>(elements, count, values);
  if (type == ElementType::kFloat32) done = DecodeWholeVectors<NativeLoader<float>>(elements, count, values);
  DecodeElements(type, elements + done * BytesOf(type), count - done, values + done);
}

class BlockRouter {
 public:
  BlockRouter(const ElementTest& test, Statistics& statistics)
      : narrow_(test, statistics), wide_(test, statistics), test_(test), statistics_(statistics) {}

  void Add(const PairBlock& block) {
    PairBlock body = block;
    body.count = WholeTurns(block.count);
    const bool narrow = FitsFloat32(block.golden_type) && FitsFloat32(block.tested_type);
    const bool added = body.count == 0 || (narrow ? narrow_.TryAdd(body) : wide_.TryAdd(body));
    if (!added) AddIrregular(body);
    AddScalar(block, body.count);
  }

  void Finish() {
    narrow_.Finish();
    wide_.Finish();
  }

 private:
  static size_t WholeTurns(size_t count) { return count - count % (2 * hn::Lanes(Tag<float>())); }

  void AddScalar(const PairBlock& block, size_t from) {
    for (size_t i = from; i < block.count; ++i) AddPairScalar(block, i, test_, statistics_);
  }

  void AddIrregular(const PairBlock& block) {
    Buffer<double> golden;
    Buffer<double> tested;
    DecodeOnTarget(block.golden_type, block.golden, block.count, golden.data());
    DecodeOnTarget(block.tested_type, block.tested, block.count, tested.data());
    const double limit = block.Has64BitIntegers() ? 0x1p52 : LaneKernel<double>::kLargest;
    size_t ordinary = 0;
    for (size_t i = 0; i < block.count; ++i) {
      if (std::abs(golden[i]) < limit && std::abs(tested[i]) < limit) {
        golden[ordinary] = golden[i];
        tested[ordinary++] = tested[i];
      } else {
        AddPairScalar(block, i, test_, statistics_);
      }
    }
    const PairBlock rest{reinterpret_cast<const std::byte*>(golden.data()),
                         reinterpret_cast<const std::byte*>(tested.data()), ElementType::kFloat64,
                         ElementType::kFloat64, ordinary};
    PairBlock body = rest;
    body.count = WholeTurns(ordinary);
    AddScalar(rest, body.count > 0 && wide_.TryAdd(body) ? body.count : 0);
  }

  LaneKernel<float> narrow_;
  LaneKernel<double> wide_;
  const ElementTest& test_;
  Statistics& statistics_;
};

void MeasureOnTarget(const TensorView& golden, const TensorView& tested, const ElementTest& test, Blocks blocks,
                     TwinCheck* twin, Statistics& statistics) {
  BlockReader reader(golden, tested);
  BlockRouter router(test, statistics);
  const int64_t count = golden.Count();
  const int64_t step =
      blocks == Blocks::kRows ? std::min<int64_t>(golden.shape.back(), kBlockElements) : kBlockElements;
  for (int64_t begin = 0; begin < count; begin += step) {
    PairBlock block = reader.Read(begin, std::min(begin + step, count));
    Coming coming{};
    if (const int64_t next = begin + step; next < count && (twin != nullptr || blocks == Blocks::kRows)) {
      coming = {twin != nullptr ? twin->From(next) : ComingRows{golden.Element(next)}, tested.Element(next)};
      block.coming = &coming;
    }
    router.Add(block);
    if (twin != nullptr) twin->Reach(std::min(begin + step, count));
  }
  router.Finish();
}

int64_t TargetOfThisCode() { return HWY_TARGET; }

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(MeasureOnTarget);
HWY_EXPORT(DecodeOnTarget);
HWY_EXPORT(TargetOfThisCode);

Statistics MeasureVector(const TensorView& golden, const TensorView& tested, const ElementTest& test, Blocks blocks,
                         TwinCheck* twin) {
  Statistics statistics;
  HWY_DYNAMIC_DISPATCH(MeasureOnTarget)(golden, tested, test, blocks, twin, statistics);
  return statistics;
}

void DecodeVector(ElementType type, const std::byte* elements, size_t count, double* values) {
  HWY_DYNAMIC_DISPATCH(DecodeOnTarget)(type, elements, count, values);
}

std::string SimdTargetInUse() { return hwy::TargetName(HWY_DYNAMIC_DISPATCH(TargetOfThisCode)()); }

std::vector<std::string> SimdTargets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void ForceSimdTarget(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) hwy::SetSupportedTargetsForTest(target);
  }
}

}  // namespace dumpdiff
#endif
