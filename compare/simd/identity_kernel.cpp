#include "compare/simd/identity_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/identity_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

bool HaveSameBytesOnTarget(SpacedRows a, SpacedRows b, size_t rows, size_t bytes_in_row) {
  const hn::ScalableTag<uint8_t> d;
  const size_t lanes = hn::Lanes(d);
  auto differences = hn::Zero(d);
  for (size_t row = 0; row < rows; ++row) {
    const auto* of_a = reinterpret_cast<const uint8_t*>(a.first + row * a.pitch);
    const auto* of_b = reinterpret_cast<const uint8_t*>(b.first + row * b.pitch);
    size_t at = 0;
    for (; at + lanes <= bytes_in_row; at += lanes)
      differences = hn::Or(differences, hn::Xor(hn::LoadU(d, of_a + at), hn::LoadU(d, of_b + at)));
    if (at < bytes_in_row && std::memcmp(of_a + at, of_b + at, bytes_in_row - at) != 0) return false;
  }
  return hn::AllTrue(d, hn::Eq(differences, hn::Zero(d)));
}

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(HaveSameBytesOnTarget);

bool HaveSameBytes(SpacedRows a, SpacedRows b, size_t rows, size_t bytes_in_row) {
  return HWY_DYNAMIC_DISPATCH(HaveSameBytesOnTarget)(a, b, rows, bytes_in_row);
}

}  // namespace dumpdiff
#endif
