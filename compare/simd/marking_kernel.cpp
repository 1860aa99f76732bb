#include "compare/simd/marking_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/marking_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include "compare/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

template <class Mask>
HWY_INLINE uint64_t BitsOf(Mask mask) {
  std::array<uint8_t, 8> bytes{};
  hn::StoreMaskBits(Tag<double>(), mask, bytes.data());
  return bytes[0];  // a vector has at most eight doubles
}

HWY_INLINE Vector<double> OnLine(const ErrorLimit::Line& line, Vector<double> size) {
  return hn::Add(hn::Mul(hn::Set(Tag<double>(), line.slope), size), hn::Set(Tag<double>(), line.base));
}

// Both return how many elements they marked, which is whole words.
size_t MarkErrorsOnTarget(const double* golden, const double* tested, size_t count, const ErrorLimit& shared_limit,
                          uint64_t* marks) {
  const Tag<double> d;
  const ErrorLimit limit = shared_limit;  // a copy, so that the stores below do not force it to be reloaded
  size_t done = 0;
  for (; done + 64 <= count; done += 64) {
    uint64_t marked = 0;
    Vector<double> error_sum = hn::Zero(d);
    for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
      const Vector<double> value = hn::LoadU(d, golden + done + i);
      const Vector<double> error = hn::Abs(hn::Sub(hn::LoadU(d, tested + done + i), value));
      const Vector<double> size = hn::Abs(value);
      const Vector<double> raised = hn::Min(OnLine(limit.tolerated, size), hn::Set(d, limit.cap));
      const Vector<double> most = hn::Min(hn::Max(OnLine(limit.floor, size), raised), OnLine(limit.ceiling, size));
      marked |= BitsOf(hn::Gt(error, most)) << i;
      error_sum = hn::Add(error_sum, error);
    }
    if (!hn::AllTrue(d, hn::Lt(error_sum, hn::Set(d, HUGE_VAL)))) {
      marked = 0;
      for (size_t i = 0; i < 64; ++i) marked |= uint64_t{IsMarked(golden[done + i], tested[done + i], limit)} << i;
    }
    marks[done / 64] = marked;
  }
  return done;
}

size_t MarkNearOnTarget(const double* values, size_t count, double target, double distance, uint64_t* marks) {
  const Tag<double> d;
  size_t done = 0;
  for (; done + 64 <= count; done += 64) {
    uint64_t marked = 0;
    for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
      const Vector<double> apart = hn::Abs(hn::Sub(hn::LoadU(d, values + done + i), hn::Set(d, target)));
      marked |= BitsOf(hn::Le(apart, hn::Set(d, distance))) << i;
    }
    marks[done / 64] = marked;
  }
  return done;
}

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(MarkErrorsOnTarget);
HWY_EXPORT(MarkNearOnTarget);

void MarkErrors(std::span<const double> golden, std::span<const double> tested, const ErrorLimit& limit,
                uint64_t* marks) {
  size_t i = HWY_DYNAMIC_DISPATCH(MarkErrorsOnTarget)(golden.data(), tested.data(), golden.size(), limit, marks);
  if (i < golden.size()) marks[i / 64] = 0;
  for (; i < golden.size(); ++i) marks[i / 64] |= uint64_t{IsMarked(golden[i], tested[i], limit)} << i % 64;
}

void MarkNear(std::span<const double> values, double target, double distance, uint64_t* marks) {
  size_t i = HWY_DYNAMIC_DISPATCH(MarkNearOnTarget)(values.data(), values.size(), target, distance, marks);
  if (i < values.size()) marks[i / 64] = 0;
  for (; i < values.size(); ++i) marks[i / 64] |= uint64_t{std::abs(values[i] - target) <= distance} << i % 64;
}

}  // namespace dumpdiff
#endif
