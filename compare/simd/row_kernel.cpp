#include "compare/simd/row_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/row_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "compare/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

// As many elements as a vector has floats, in vectors of doubles.
template <class Loader>
class WideLanes {
 public:
  HWY_INLINE WideLanes(const std::byte* elements, size_t first) {
    hn::Store(Loader::Load(elements, first), Tag<float>(), narrow_.data());
  }
  HWY_INLINE Vector<double> From(size_t lane) const { return LoadWide(&narrow_[lane]); }

 private:
  Buffer<float, kMostLanes> narrow_;
};

template <>
class WideLanes<NativeLoader<double>> {
 public:
  HWY_INLINE WideLanes(const std::byte* elements, size_t first) : first_(elements + first * sizeof(double)) {}
  HWY_INLINE Vector<double> From(size_t lane) const { return NativeLoader<double>::Load(first_, lane); }

 private:
  const std::byte* first_;
};

// The row is a copy, so that the stores below do not force it to be reloaded.
template <class GoldenLoader, class TestedLoader>
HWY_NOINLINE RowSums SumLoadedRow(const RowPiece row) {
  const Tag<double> tag;
  const size_t step = hn::Lanes(Tag<float>());
  Vector<double> g_sum = hn::Zero(tag);
  Vector<double> gg_sum = g_sum;
  Vector<double> d_sum = g_sum;
  Vector<double> dd_sum = g_sum;
  Vector<double> dg_sum = g_sum;
  size_t i = 0;
  for (; i + step <= row.count; i += step) {
    const WideLanes<GoldenLoader> golden(row.golden, i);
    const WideLanes<TestedLoader> tested(row.tested, i);
    for (size_t lane = 0; lane < step; lane += hn::Lanes(tag)) {
      const Vector<double> g = golden.From(lane);
      const Vector<double> d = hn::Sub(tested.From(lane), g);
      g_sum = hn::Add(g_sum, g);
      gg_sum = hn::MulAdd(g, g, gg_sum);
      d_sum = hn::Add(d_sum, d);
      dd_sum = hn::MulAdd(d, d, dd_sum);
      dg_sum = hn::MulAdd(d, g, dg_sum);
      hn::StoreU(hn::MulAdd(g, g, hn::LoadU(tag, row.column_gg + i + lane)), tag, row.column_gg + i + lane);
      hn::StoreU(hn::MulAdd(d, d, hn::LoadU(tag, row.column_dd + i + lane)), tag, row.column_dd + i + lane);
    }
  }
  const auto total = [&](Vector<double> lanes) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(tag, lanes)); };
  RowSums sums = SumRowScalar(row, i);
  sums.Add({total(g_sum), total(gg_sum), total(d_sum), total(dd_sum), total(dg_sum)});
  return sums;
}

template <class GoldenLoader>
RowSums SumRowOfGolden(const RowPiece& row) {
  if (row.tested_type == ElementType::kFloat16) return SumLoadedRow<GoldenLoader, Float16Loader>(row);
  if (row.tested_type == ElementType::kBFloat16) return SumLoadedRow<GoldenLoader, BFloat16Loader>(row);
  if (row.tested_type == ElementType::kFloat32) return SumLoadedRow<GoldenLoader, NativeLoader<float>>(row);
  return SumLoadedRow<GoldenLoader, NativeLoader<double>>(row);
}

RowSums SumRowOnTarget(const RowPiece& row) {
  if (!IsSummedInPlace(row.golden_type) || !IsSummedInPlace(row.tested_type)) return SumRowScalar(row);
  if (row.golden_type == ElementType::kFloat16) return SumRowOfGolden<Float16Loader>(row);
  if (row.golden_type == ElementType::kBFloat16) return SumRowOfGolden<BFloat16Loader>(row);
  if (row.golden_type == ElementType::kFloat32) return SumRowOfGolden<NativeLoader<float>>(row);
  return SumRowOfGolden<NativeLoader<double>>(row);
}

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(SumRowOnTarget);

RowSums SumRow(const RowPiece& row) { return HWY_DYNAMIC_DISPATCH(SumRowOnTarget)(row); }

}  // namespace dumpdiff
#endif
