#include "compare/simd/row_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/row_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "compare/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

RowSums SumRowOnTarget(const RowPiece& shared_row) {
  const RowPiece row = shared_row;  // a copy, so that the stores below do not force it to be reloaded
  const Tag<double> tag;
  Vector<double> g_sum = hn::Zero(tag);
  Vector<double> gg_sum = g_sum;
  Vector<double> d_sum = g_sum;
  Vector<double> dd_sum = g_sum;
  Vector<double> dg_sum = g_sum;
  size_t i = 0;
  for (; i + hn::Lanes(tag) <= row.count; i += hn::Lanes(tag)) {
    const Vector<double> g = hn::LoadU(tag, row.golden + i);
    const Vector<double> d = hn::Sub(hn::LoadU(tag, row.tested + i), g);
    g_sum = hn::Add(g_sum, g);
    gg_sum = hn::MulAdd(g, g, gg_sum);
    d_sum = hn::Add(d_sum, d);
    dd_sum = hn::MulAdd(d, d, dd_sum);
    dg_sum = hn::MulAdd(d, g, dg_sum);
    hn::StoreU(hn::MulAdd(g, g, hn::LoadU(tag, row.column_gg + i)), tag, row.column_gg + i);
    hn::StoreU(hn::MulAdd(d, d, hn::LoadU(tag, row.column_dd + i)), tag, row.column_dd + i);
  }
  const auto total = [&](Vector<double> lanes) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(tag, lanes)); };
  RowSums sums = SumRowScalar(row, i);
  sums.Add({total(g_sum), total(gg_sum), total(d_sum), total(dd_sum), total(dg_sum)});
  return sums;
}

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(SumRowOnTarget);

RowSums SumRow(const RowPiece& row) { return HWY_DYNAMIC_DISPATCH(SumRowOnTarget)(row); }

}  // namespace dumpdiff
#endif
