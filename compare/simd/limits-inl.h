// Counts the elements over the tolerance and the hard limit exactly as float64 does, in lanes that may be narrower.
// Each limit is bracketed by a low and a high bound, and the few elements in between are decided by TestElement.
#if defined(DUMPDIFF_LIMITS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUMPDIFF_LIMITS_INL_H
#undef DUMPDIFF_LIMITS_INL_H
#else
#define DUMPDIFF_LIMITS_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "compare/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

template <typename T>
class LaneLimits {
 public:
  explicit LaneLimits(const ElementTest& test) : test_(test) {
    const auto atol = static_cast<T>(std::min(test.atol, kBeyondAnyError));
    const auto rtol = static_cast<T>(std::min(test.rtol, kBeyondAnyError));
    switch (test.formula) {
      case Formula::kMeanScaled:
        golden_scale_ = tested_scale_ = rtol / 2;
        constant_ = atol;
        break;
      case Formula::kGoldenScaled:
        golden_scale_ = rtol;
        constant_ = atol;
        break;
      case Formula::kTestedScaledFloat32:
        tested_scale_ = rtol;
        constant_ = atol;
        margin_ = kFloat32Margin;
        break;
      case Formula::kLargerOfBothFloat32:
        golden_scale_ = rtol;
        floor_ = atol;
        margin_ = kFloat32Margin;
        break;
      case Formula::kUlp:
        break;
    }
    harmless_error_ = std::max<T>(std::max(constant_, floor_) * (1 - margin_) - kUnderflowSlack, 0);
    // Both magnitudes are at least (|g| + |t| - d) / 2. Without an absolute tolerance, a scaled one may underflow.
    const T scales = harmless_error_ > 0 ? golden_scale_ + tested_scale_ : 0;
    harmless_ratio_ = scales / (2 + scales) * (1 - 4 * margin_);
  }

  // Whether the bounds cannot overflow.
  bool Usable() const { return test_.rtol <= 1e15 && test_.hard_factor <= 1e4; }

  // Whether some elements can be over the tolerance, given each lane's largest d and largest d / (|g| + |t|).
  HWY_INLINE bool NeedScreening(Vector<T> error, Vector<T> ratio) const {
    const Tag<T> d;
    return !hn::AllFalse(
        d, hn::And(hn::Gt(error, hn::Set(d, harmless_error_)), hn::Gt(ratio, hn::Set(d, harmless_ratio_))));
  }

  // Positive wherever the error may be over the tolerance.
  HWY_INLINE Vector<T> Screen(Vector<T> golden_magnitude, Vector<T> tested_magnitude, Vector<T> error) const {
    const Tag<T> d;
    const T shrink = 1 - margin_;
    const Vector<T> tested_part = hn::NegMulAdd(hn::Set(d, tested_scale_ * shrink), tested_magnitude,
                                                hn::Sub(error, hn::Set(d, constant_ * shrink - kUnderflowSlack)));
    return hn::Min(error, hn::NegMulAdd(hn::Set(d, golden_scale_ * shrink), golden_magnitude, tested_part));
  }

  // A hard limit that does not grow with the tolerance may lie below it.
  bool MayPassHardLimit(T largest_error) const {
    return test_.hard_factor < 1 && largest_error > test_.hard_offset * (1 - margin_);
  }

  template <class Loader>
  void Count(const PairBlock block, Totals& totals) const {
    if (test_.formula == Formula::kUlp) return CountSteps<Loader>(block, totals);
    const Tag<T> d;
    const Vector<T> hard_factor = hn::Set(d, static_cast<T>(test_.hard_factor));
    const Vector<T> hard_offset = hn::Set(d, static_cast<T>(std::min(test_.hard_offset, kBeyondAnyError)));
    const Vector<T> kept_share = hn::Set(d, test_.formula == Formula::kLargerOfBothFloat32 ? 0 : 1 - margin_);
    const LaneLimits limits = *this;  // a copy, whose constants can stay in registers
    size_t warn = 0;
    size_t fail = 0;
    Vector<T> needed = hn::Zero(d);
    Buffer<uint16_t, kBlockElements + 1> unsure_vectors;
    size_t unsure_count = 0;
    for (size_t i = 0; i < block.count; i += hn::Lanes(d)) {
      const Vector<T> golden = Loader::Load(block.golden, i);
      const Vector<T> tested = Loader::Load(block.tested, i);
      const Vector<T> error = hn::Abs(hn::Sub(tested, golden));
      const Vector<T> scaled = hn::MulAdd(hn::Set(d, limits.golden_scale_), hn::Abs(golden),
                                          hn::Mul(hn::Set(d, limits.tested_scale_), hn::Abs(tested)));
      const Vector<T> tolerance = hn::Max(hn::Add(scaled, hn::Set(d, limits.constant_)), hn::Set(d, limits.floor_));
      const Vector<T> hard_limit = hn::MulAdd(tolerance, hard_factor, hard_offset);
      const auto warns = limits.SurelyOver(error, tolerance);
      const auto fails = limits.SurelyOver(error, hard_limit);
      const auto unsure = hn::Or(hn::Xor(warns, limits.PerhapsOver(error, tolerance)),  //
                                 hn::Xor(fails, limits.PerhapsOver(error, hard_limit)));
      if (HWY_UNLIKELY(!hn::AllFalse(d, unsure))) {
        unsure_vectors[unsure_count++] = static_cast<uint16_t>(i);
        continue;
      }
      warn += hn::CountTrue(d, warns);
      fail += hn::CountTrue(d, fails);
      needed = hn::Max(needed, hn::IfThenElseZero(warns, hn::NegMulAdd(scaled, kept_share, error)));
    }
    for (const size_t i : std::span(unsure_vectors).first(unsure_count))
      CountOneByOne(Loader::Load(block.golden, i), Loader::Load(block.tested, i), totals);
    totals.warn += static_cast<int64_t>(warn);
    totals.fail += static_cast<int64_t>(fail);
    totals.needed_atol = std::max<double>(totals.needed_atol, LargestLane<T>(needed));
  }

 private:
  static constexpr bool kNarrow = sizeof(T) == 4;
  static constexpr T kFloat32Margin = 2e-6F;  // many times the few roundings that a bound goes through
  static constexpr auto kUnderflowSlack = static_cast<T>(kNarrow ? 1e-19 : 1e-40);
  static constexpr double kBeyondAnyError = kNarrow ? 1e30 : 1e200;

  HWY_INLINE auto SurelyOver(Vector<T> error, Vector<T> limit) const {
    const Tag<T> d;
    return hn::Gt(error, hn::MulAdd(limit, hn::Set(d, 1 + margin_), hn::Set(d, kUnderflowSlack)));
  }

  HWY_INLINE auto PerhapsOver(Vector<T> error, Vector<T> limit) const {
    const Tag<T> d;
    return hn::Gt(error, hn::Max(hn::MulSub(limit, hn::Set(d, 1 - margin_), hn::Set(d, kUnderflowSlack)), hn::Zero(d)));
  }

  HWY_NOINLINE void CountOneByOne(Vector<T> golden_lanes, Vector<T> tested_lanes, Totals& totals) const {
    Buffer<T, kMostLanes> golden;
    Buffer<T, kMostLanes> tested;
    hn::Store(golden_lanes, Tag<T>(), golden.data());
    hn::Store(tested_lanes, Tag<T>(), tested.data());
    for (size_t i = 0; i < hn::Lanes(Tag<T>()); ++i) {
      const double difference = std::abs(static_cast<double>(tested[i]) - golden[i]);
      if (difference != 0) CountOutcome(TestElement(test_, golden[i], tested[i], difference), totals);
    }
  }

  // Both values are at least |g| - d from zero, so no step between them is smaller than the step there.
  template <class Loader>
  void CountSteps(const PairBlock block, Totals& totals) const {
    const Tag<T> d;
    const double allowed = HasIrregularSteps(test_.ulp_type) ? 0 : std::floor(std::min(test_.atol, 65536.0));
    const Vector<T> per_power_of_two = hn::Set(d, static_cast<T>(allowed * EpsilonOf(test_.ulp_type)));
    const Vector<T> exponent_bits = hn::Set(d, std::numeric_limits<T>::infinity());
    const Vector<T> slack = hn::Set(d, kUnderflowSlack);
    for (size_t i = 0; i < block.count; i += hn::Lanes(d)) {
      const Vector<T> golden = Loader::Load(block.golden, i);
      const Vector<T> tested = Loader::Load(block.tested, i);
      const Vector<T> error = hn::Abs(hn::Sub(tested, golden));
      const Vector<T> nearest = hn::Sub(hn::Abs(golden), error);
      // Values within a factor of two have an exact difference, so this bound needs no margin.
      const Vector<T> bound = hn::IfThenElseZero(hn::Gt(nearest, hn::Max(error, slack)),
                                                 hn::Mul(hn::And(nearest, exponent_bits), per_power_of_two));
      if (!hn::AllFalse(d, hn::Gt(error, bound))) CountOneByOne(golden, tested, totals);
    }
  }

  const ElementTest& test_;
  T golden_scale_ = 0;
  T tested_scale_ = 0;
  T constant_ = 0;
  T floor_ = 0;
  T harmless_error_ = 0;
  T harmless_ratio_ = 0;
  T margin_ = kNarrow ? kFloat32Margin : static_cast<T>(1e-14);
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
