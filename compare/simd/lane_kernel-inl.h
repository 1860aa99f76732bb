// All statistics of a block in lanes of float or double. The work is split into short loops over data in the
// first-level cache, because one loop would need more than the 16 registers of AVX2.
#if defined(DUMPDIFF_LANE_KERNEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUMPDIFF_LANE_KERNEL_INL_H
#undef DUMPDIFF_LANE_KERNEL_INL_H
#else
#define DUMPDIFF_LANE_KERNEL_INL_H
#endif

#include <cstring>

#include "compare/simd/lanes-inl.h"
#include "compare/simd/limits-inl.h"
#include "compare/simd/top_selector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

template <typename T>
class LaneKernel {
 public:
  // Between these, squares and their sums neither overflow nor lose digits to underflow.
  static constexpr auto kLargest = static_cast<T>(sizeof(T) == 4 ? 1e17 : 1e150);
  static constexpr auto kSmallest = static_cast<T>(sizeof(T) == 4 ? 1e-15 : 1e-140);

  LaneKernel(const ElementTest& test, Statistics& statistics) : limits_(test), statistics_(statistics) {}

  // Adds a block whose length is a multiple of two vectors. Adds nothing and returns false if it holds a non-finite
  // value or one out of range.
  bool TryAdd(const PairBlock& block) {
    const Groups<T> groups(block.count);
    const Side golden = MeasureSide(block.golden_type, block.golden, groups, golden_.data(), block.tested);
    if (!golden.FitsLanes(block.golden_type) || !limits_.Usable()) return false;
    if (block.golden_type == block.tested_type &&
        (block.golden == block.tested ||
         std::memcmp(block.golden, block.tested, block.count * BytesOf(block.golden_type)) == 0)) {
      AddSides(golden, golden, block.count);
      statistics_.both_zero += golden.zeros;
      statistics_.dot += golden.squares;
      return true;
    }
    const Side tested = MeasureSide(block.tested_type, block.tested, groups, tested_.data(), block.golden);
    if (!tested.FitsLanes(block.tested_type) || !TryAddErrors(groups)) return false;
    AddSides(golden, tested, block.count);
    return true;
  }

  void Finish() {
    top_errors_.FlushInto(statistics_.top_abs, 1);
    top_ratios_.FlushInto(statistics_.top_relative, 2);
  }

 private:
  using Partials = typename Groups<T>::Partials;

  struct Side {
    T min;
    T max;
    double sum;
    double abs_sum;
    double squares;
    int64_t zeros;

    bool FitsLanes(ElementType type) const {
      const T magnitude = std::max(-min, max);
      const T limit = Is64BitInteger(type) ? static_cast<T>(0x1p52) : kLargest;
      return std::isfinite(abs_sum) && magnitude < limit && (magnitude == 0 || magnitude > kSmallest);
    }

    SideTotals AsTotals(size_t count) const { return {min, max, sum, abs_sum, static_cast<int64_t>(count), zeros}; }
  };

  // Lets the memory work during the arithmetic. A prefetch past the end of a tensor does no harm.
  static HWY_INLINE void PrefetchNextBlock(const std::byte* own, const std::byte* other, size_t at, size_t bytes,
                                           size_t block) {
    for (size_t line = 0; line < bytes; line += 64) {
      __builtin_prefetch(own + block + at + line, 0, 2);
      __builtin_prefetch(other + block + at + line, 0, 2);
    }
  }

  template <class Loader>
  static Side MeasureLoaded(const std::byte* elements, const Groups<T>& groups, T* values, const std::byte* other) {
    const Tag<T> d;
    const size_t lanes = hn::Lanes(d);
    const size_t count = groups.count;
    Partials sums;
    Partials abs_sums;
    Partials squares;
    size_t partials = 0;
    Vector<T> low = Loader::Load(elements, 0);
    Vector<T> high = low;
    auto zeros = hn::Zero(CountTag<T>());
    for (size_t i = 0; i < count; partials += lanes) {
      Vector<T> sum = hn::Zero(d);
      Vector<T> abs_sum = sum;
      Vector<T> square_sum = sum;
      // Two vectors a turn halve the chain of dependent additions.
      for (const size_t end = std::min(i + groups.size, count); i < end; i += 2 * lanes) {
        PrefetchNextBlock(elements, other, i * Loader::kBytes, 2 * lanes * Loader::kBytes, count * Loader::kBytes);
        const Vector<T> first = Loader::Load(elements, i);
        const Vector<T> second = Loader::Load(elements, i + lanes);
        hn::Store(first, d, values + i);
        hn::Store(second, d, values + i + lanes);
        low = hn::Min(low, hn::Min(first, second));
        high = hn::Max(high, hn::Max(first, second));
        sum = hn::Add(sum, hn::Add(first, second));
        abs_sum = hn::Add(abs_sum, hn::Add(hn::Abs(first), hn::Abs(second)));
        square_sum = hn::Add(square_sum, hn::MulAdd(first, first, hn::Mul(second, second)));
        zeros = CountLanes<T>(CountLanes<T>(zeros, hn::Eq(first, hn::Zero(d))), hn::Eq(second, hn::Zero(d)));
      }
      hn::Store(sum, d, &sums[partials]);
      hn::Store(abs_sum, d, &abs_sums[partials]);
      hn::Store(square_sum, d, &squares[partials]);
    }
    return {hn::GetLane(hn::MinOfLanes(d, low)), LargestLane<T>(high),
            SumWide(sums.data(), partials),      SumWide(abs_sums.data(), partials),
            SumWide(squares.data(), partials),   TotalCount<T>(zeros)};
  }

  // Leaves the decoded elements in `values`.
  static Side MeasureSide(ElementType type, const std::byte* elements, const Groups<T>& groups, T* values,
                          const std::byte* other) {
    if constexpr (sizeof(T) == 4) {
      if (type == ElementType::kFloat16) return MeasureLoaded<Float16Loader>(elements, groups, values, other);
      if (type == ElementType::kBFloat16) return MeasureLoaded<BFloat16Loader>(elements, groups, values, other);
    }
    if (type != (sizeof(T) == 4 ? ElementType::kFloat32 : ElementType::kFloat64)) {
      DecodeElements(type, elements, groups.count, values);
      elements = reinterpret_cast<const std::byte*>(values);
    }
    return MeasureLoaded<NativeLoader<T>>(elements, groups, values, other);
  }

  void AddSides(const Side& golden, const Side& tested, size_t count) {
    statistics_.total += static_cast<int64_t>(count);
    statistics_.golden.Merge(golden.AsTotals(count));
    statistics_.tested.Merge(tested.AsTotals(count));
    statistics_.golden_squares += golden.squares;
    statistics_.tested_squares += tested.squares;
  }

  struct ErrorPartials {
    Partials error_sums;
    Partials square_sums;
    Partials dots;
    Partials error_maxima;
    Partials ratio_sums;
    Partials ratio_maxima;
    size_t count = 0;
  };

  // Fills errors_ and returns the largest.
  T MeasureErrors(const Groups<T>& groups, ErrorPartials& partials) {
    const Tag<T> d;
    Vector<T> largest = hn::Zero(d);
    for (size_t i = 0; i < groups.count; partials.count += hn::Lanes(d)) {
      Vector<T> sum = hn::Zero(d);
      Vector<T> squares = sum;
      Vector<T> dot = sum;
      Vector<T> maximum = sum;
      for (const size_t end = std::min(i + groups.size, groups.count); i < end; i += 2 * hn::Lanes(d)) {
        const size_t j = i + hn::Lanes(d);
        const Vector<T> first = hn::Abs(hn::Sub(hn::Load(d, &tested_[i]), hn::Load(d, &golden_[i])));
        const Vector<T> second = hn::Abs(hn::Sub(hn::Load(d, &tested_[j]), hn::Load(d, &golden_[j])));
        dot = hn::Add(dot, hn::MulAdd(hn::Load(d, &tested_[i]), hn::Load(d, &golden_[i]),
                                      hn::Mul(hn::Load(d, &tested_[j]), hn::Load(d, &golden_[j]))));
        sum = hn::Add(sum, hn::Add(first, second));
        squares = hn::Add(squares, hn::MulAdd(first, first, hn::Mul(second, second)));
        maximum = hn::Max(maximum, hn::Max(first, second));
        hn::Store(first, d, &errors_[i]);
        hn::Store(second, d, &errors_[j]);
      }
      hn::Store(sum, d, &partials.error_sums[partials.count]);
      hn::Store(squares, d, &partials.square_sums[partials.count]);
      hn::Store(dot, d, &partials.dots[partials.count]);
      hn::Store(maximum, d, &partials.error_maxima[partials.count]);
      largest = hn::Max(largest, maximum);
    }
    return LargestLane<T>(largest);
  }

  struct Ratios {
    T largest;
    bool may_exceed;
    int64_t both_zero;
  };

  // Fills ratios_ with d / (|g| + |t|), half the relative error, and screens for errors over the tolerance.
  Ratios MeasureRatios(const Groups<T>& groups, ErrorPartials& partials) {
    const Tag<T> d;
    const LaneLimits<T> limits = limits_;  // a copy, so that the stores below do not force its constants to be reloaded
    Vector<T> largest = hn::Zero(d);
    Vector<T> excess = largest;
    auto both_zero = hn::Zero(CountTag<T>());
    for (size_t i = 0, partial = 0; i < groups.count; partial += hn::Lanes(d)) {
      Vector<T> sum = hn::Zero(d);
      Vector<T> maximum = sum;
      for (const size_t end = std::min(i + groups.size, groups.count); i < end; i += hn::Lanes(d)) {
        const Vector<T> golden = hn::Abs(hn::Load(d, &golden_[i]));
        const Vector<T> tested = hn::Abs(hn::Load(d, &tested_[i]));
        const Vector<T> error = hn::Load(d, &errors_[i]);
        const Vector<T> scale = hn::Add(golden, tested);
        const auto zero = hn::Eq(scale, hn::Zero(d));
        const Vector<T> ratio = hn::IfThenZeroElse(zero, hn::Div(error, scale));
        hn::Store(ratio, d, &ratios_[i]);
        both_zero = CountLanes<T>(both_zero, zero);
        sum = hn::Add(sum, ratio);
        maximum = hn::Max(maximum, ratio);
        excess = hn::Max(excess, limits.Screen(golden, tested, error));
      }
      hn::Store(sum, d, &partials.ratio_sums[partial]);
      hn::Store(maximum, d, &partials.ratio_maxima[partial]);
      largest = hn::Max(largest, maximum);
    }
    return {LargestLane<T>(largest), LargestLane<T>(excess) > 0, TotalCount<T>(both_zero)};
  }

  // Rounding is monotonic, so the largest exact error is in a group that has the largest rounded one.
  double ExactLargestError(const Groups<T>& groups, const T* maxima, T rounded) const {
    const Tag<T> d;
    const Tag<double> wide;
    Vector<double> largest = hn::Zero(wide);
    for (size_t begin = 0; begin < groups.count; begin += groups.size, maxima += hn::Lanes(d)) {
      if (hn::AllFalse(d, hn::Eq(hn::Load(d, maxima), hn::Set(d, rounded)))) continue;
      for (size_t i = begin; i < std::min(begin + groups.size, groups.count); i += hn::Lanes(wide)) {
        largest = hn::Max(largest, hn::Abs(hn::Sub(LoadWide(&tested_[i]), LoadWide(&golden_[i]))));
      }
    }
    return LargestLane<double>(largest);
  }

  bool TryAddErrors(const Groups<T>& groups) {
    ErrorPartials partials;
    const T largest = MeasureErrors(groups, partials);
    if (largest != 0 && largest < kSmallest) return false;
    const Ratios ratios = MeasureRatios(groups, partials);
    statistics_.both_zero += ratios.both_zero;
    statistics_.abs_error_sum += SumWide(partials.error_sums.data(), partials.count);
    statistics_.squared_error_sum += SumWide(partials.square_sums.data(), partials.count);
    statistics_.dot += SumWide(partials.dots.data(), partials.count);
    statistics_.relative_error_sum += 2 * SumWide(partials.ratio_sums.data(), partials.count);
    if (largest > 0 && largest >= static_cast<T>(std::min<Wide>(statistics_.max_abs, 4 * kLargest))) {
      const double exact = ExactLargestError(groups, partials.error_maxima.data(), largest);
      statistics_.max_abs = std::max<Wide>(statistics_.max_abs, exact);
    }
    if (ratios.may_exceed || limits_.MayPassHardLimit(largest)) {
      limits_.Count(golden_.data(), tested_.data(), errors_.data(), groups.count, statistics_);
    }
    top_errors_.Offer(errors_.data(), groups, partials.error_maxima.data(), partials.count, largest);
    top_ratios_.Offer(ratios_.data(), groups, partials.ratio_maxima.data(), partials.count, ratios.largest);
    return true;
  }

  Buffer<T> golden_;
  Buffer<T> tested_;
  Buffer<T> errors_;
  Buffer<T> ratios_;
  TopSelector<T> top_errors_;
  TopSelector<T> top_ratios_;
  LaneLimits<T> limits_;
  Statistics& statistics_;
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
