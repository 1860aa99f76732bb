#include "compare/simd/picture_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/picture_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

ErrorTally SubtractOnTarget(std::span<const double> golden, const double* tested, double* errors) {
  const hn::ScalableTag<double> d;
  auto largest = hn::Zero(d);
  size_t zeros = 0;
  size_t finite = 0;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= golden.size(); i += hn::Lanes(d)) {
    const auto some = hn::Abs(hn::Sub(hn::LoadU(d, tested + i), hn::LoadU(d, &golden[i])));
    const auto is_finite = hn::Lt(some, hn::Set(d, HUGE_VAL));
    hn::StoreU(some, d, errors + i);
    zeros += hn::CountTrue(d, hn::Eq(some, hn::Zero(d)));
    finite += hn::CountTrue(d, is_finite);
    largest = hn::Max(largest, hn::IfThenElseZero(is_finite, some));
  }
  ErrorTally tally{static_cast<int64_t>(zeros), static_cast<int64_t>(finite), hn::GetLane(hn::MaxOfLanes(d, largest))};
  for (; i < golden.size(); ++i) tally.Add(errors[i] = std::abs(tested[i] - golden[i]));
  return tally;
}

int64_t CountAtLeastOnTarget(std::span<const double> errors, double least) {
  const hn::ScalableTag<double> d;
  size_t count = 0;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= errors.size(); i += hn::Lanes(d))
    count += hn::CountTrue(d, hn::Ge(hn::LoadU(d, &errors[i]), hn::Set(d, least)));
  for (; i < errors.size(); ++i) count += errors[i] >= least ? 1 : 0;
  return static_cast<int64_t>(count);
}

void KeepLargerOnTarget(std::span<const double> errors, double row, double* largest, double* rows) {
  const hn::ScalableTag<double> d;
  size_t i = 0;
  for (; i + hn::Lanes(d) <= errors.size(); i += hn::Lanes(d)) {
    const auto some = hn::LoadU(d, &errors[i]);
    const auto before = hn::LoadU(d, largest + i);
    const auto is_larger = hn::Gt(some, before);
    hn::StoreU(hn::IfThenElse(is_larger, some, before), d, largest + i);
    hn::StoreU(hn::IfThenElse(is_larger, hn::Set(d, row), hn::LoadU(d, rows + i)), d, rows + i);
  }
  for (; i < errors.size(); ++i) {
    rows[i] = errors[i] > largest[i] ? row : rows[i];
    largest[i] = std::max(largest[i], errors[i]);
  }
}

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(SubtractOnTarget);
HWY_EXPORT(CountAtLeastOnTarget);
HWY_EXPORT(KeepLargerOnTarget);

ErrorTally Subtract(std::span<const double> golden, std::span<const double> tested, double* errors) {
  return HWY_DYNAMIC_DISPATCH(SubtractOnTarget)(golden, tested.data(), errors);
}

int64_t CountAtLeast(std::span<const double> errors, double least) {
  return HWY_DYNAMIC_DISPATCH(CountAtLeastOnTarget)(errors, least);
}

void KeepLarger(std::span<const double> errors, double row, double* largest, double* rows) {
  HWY_DYNAMIC_DISPATCH(KeepLargerOnTarget)(errors, row, largest, rows);
}

}  // namespace dumpdiff
#endif
