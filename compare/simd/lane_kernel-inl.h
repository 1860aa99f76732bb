// All statistics of a block in lanes of float or double.
#if defined(DUMPDIFF_LANE_KERNEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUMPDIFF_LANE_KERNEL_INL_H
#undef DUMPDIFF_LANE_KERNEL_INL_H
#else
#define DUMPDIFF_LANE_KERNEL_INL_H
#endif

#include <cstring>
#include <optional>

#include "compare/simd/block_passes-inl.h"
#include "compare/simd/limits-inl.h"
#include "compare/simd/top_selector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

template <typename T>
class LaneKernel {
 public:
  // Between these, squares and their sums over a chunk neither overflow nor lose digits to underflow.
  static constexpr auto kLargest = static_cast<T>(sizeof(T) == 4 ? 1e17 : 1e145);
  static constexpr auto kSmallest = static_cast<T>(sizeof(T) == 4 ? 1e-15 : 1e-140);

  LaneKernel(const ElementTest& test, Statistics& statistics) : limits_(test), statistics_(statistics) {}

  // Adds a block whose length is a multiple of two vectors. Adds nothing and returns false if it holds a non-finite
  // value or one out of range.
  bool TryAdd(const PairBlock& block) {
    if (!limits_.Usable()) return false;
    const ElementType type = block.golden_type;
    const bool types_agree = type == block.tested_type;
    if constexpr (sizeof(T) == 4) {
      if (types_agree && type == ElementType::kFloat16) return TryLoaded<Float16Loader>(block);
      if (types_agree && type == ElementType::kBFloat16) return TryLoaded<BFloat16Loader>(block);
    }
    const bool is_decoded_once =
        types_agree && type != kNative && std::memcmp(block.golden, block.tested, block.count * BytesOf(type)) == 0;
    PairBlock decoded = block;
    decoded.golden = Decoded(type, block.golden, block.count, golden_);
    decoded.tested = is_decoded_once ? decoded.golden : Decoded(block.tested_type, block.tested, block.count, tested_);
    decoded.is_in_place &= types_agree && type == kNative;
    return TryLoaded<NativeLoader<T>>(decoded);
  }

  void Finish() {
    if (sums_.count == 0) return;
    SelectLargest();
    statistics_.Totals::Merge({.golden = sums_.golden.AsTotals(sums_.count),
                               .tested = sums_.tested.AsTotals(sums_.count),
                               .max_abs = sums_.largest_error,
                               .abs_error_sum = sums_.errors,
                               .squared_error_sum = sums_.error_squares,
                               .relative_error_sum = 2 * sums_.ratios,
                               .dot = sums_.dot,
                               .golden_squares = sums_.golden.squares,
                               .tested_squares = sums_.tested.squares,
                               .total = sums_.count,
                               .both_zero = sums_.both_zero});
    top_errors_.FlushInto(statistics_.top_abs, 1);
    top_ratios_.FlushInto(statistics_.top_relative, 2);
  }

 private:
  static constexpr ElementType kNative = sizeof(T) == 4 ? ElementType::kFloat32 : ElementType::kFloat64;

  // Of the blocks so far. The totals' own type would cost as much as a block.
  struct Sums {
    SideSums<T> golden;
    SideSums<T> tested;
    double largest_error = 0;
    double errors = 0;
    double error_squares = 0;
    double ratios = 0;
    double dot = 0;
    int64_t count = 0;
    int64_t both_zero = 0;
  };

  template <class Loader>
  static void DecodeLanes(const std::byte* elements, size_t count, Buffer<T>& values) {
    for (size_t i = 0; i < count; i += hn::Lanes(Tag<T>())) hn::Store(Loader::Load(elements, i), Tag<T>(), &values[i]);
  }

  static const std::byte* Decoded(ElementType type, const std::byte* elements, size_t count, Buffer<T>& values) {
    if (type == kNative) return elements;
    const auto* decoded = reinterpret_cast<const std::byte*>(values.data());
    if constexpr (sizeof(T) == 4) {
      if (type == ElementType::kFloat16) DecodeLanes<Float16Loader>(elements, count, values);
      if (type == ElementType::kBFloat16) DecodeLanes<BFloat16Loader>(elements, count, values);
      if (type == ElementType::kFloat16 || type == ElementType::kBFloat16) return decoded;
    }
    DecodeElements(type, elements, count, values.data());
    return decoded;
  }

  static bool FitsLanes(const SideSums<T>& side, ElementType type) {
    const T magnitude = std::max(-side.min, side.max);
    const T limit = Is64BitInteger(type) ? static_cast<T>(0x1p52) : kLargest;
    return std::isfinite(side.abs_sum) && magnitude < limit && (magnitude == 0 || magnitude > kSmallest);
  }

  template <class Loader>
  bool TryLoaded(const PairBlock& block) {
    const std::optional<SideSums<T>> both = MeasureIfSame<T, Loader>(block);
    if (!both) return TryAddErrors<Loader>(block);
    if (!FitsLanes(*both, block.golden_type) || !FitsLanes(*both, block.tested_type)) return false;
    sums_.both_zero += both->zeros;
    sums_.dot += both->squares;
    AddSides(*both, *both, block.count);
    return true;
  }

  void AddSides(const SideSums<T>& golden, const SideSums<T>& tested, size_t count) {
    sums_.golden.Add(golden);
    sums_.tested.Add(tested);
    sums_.count += static_cast<int64_t>(count);
  }

  template <class Loader>
  struct ErrorLanes {
    PairBlock block;

    HWY_INLINE Vector<T> Error(size_t i) const {
      return hn::Abs(hn::Sub(Loader::Load(block.tested, i), Loader::Load(block.golden, i)));
    }
    HWY_INLINE Vector<T> Ratio(size_t i) const {
      const Vector<T> scale = hn::Add(hn::Abs(Loader::Load(block.golden, i)), hn::Abs(Loader::Load(block.tested, i)));
      return hn::IfThenZeroElse(hn::Eq(scale, hn::Zero(Tag<T>())), hn::Div(Error(i), scale));
    }
  };

  template <class Loader>
  bool MayExceed(const PairBlock& block, const Groups<T>& groups) const {
    const Tag<T> d;
    for (size_t begin = 0, partial = leaders_.count; begin < groups.count;
         begin += groups.size, partial += hn::Lanes(d)) {
      if (!limits_.NeedScreening(hn::Load(d, &leaders_.errors.firsts[partial]),
                                 hn::Load(d, &leaders_.ratios.firsts[partial])))
        continue;
      Vector<T> excess = hn::Zero(d);
      for (size_t i = begin; i < std::min(begin + groups.size, groups.count); i += hn::Lanes(d)) {
        excess =
            hn::Max(excess, limits_.Screen(hn::Abs(Loader::Load(block.golden, i)),
                                           hn::Abs(Loader::Load(block.tested, i)), ErrorLanes<Loader>{block}.Error(i)));
      }
      if (!hn::AllFalse(d, hn::Gt(excess, hn::Zero(d)))) return true;
    }
    return false;
  }

  // Rounding is monotonic, so the largest exact error is one of those that are largest when rounded.
  template <class Loader>
  static double ExactLargestError(const PairBlock& block, const Groups<T>& groups, const T* maxima, T rounded) {
    // Float16 values are multiples of 2^-24.
    if (sizeof(T) == 8 ||
        (rounded < 1 && block.golden_type == ElementType::kFloat16 && block.tested_type == block.golden_type))
      return rounded;
    const Tag<T> d;
    Vector<double> largest = hn::Zero(Tag<double>());
    for (size_t begin = 0; begin < groups.count; begin += groups.size, maxima += hn::Lanes(d)) {
      if (hn::AllFalse(d, hn::Eq(hn::Load(d, maxima), hn::Set(d, rounded)))) continue;
      for (size_t i = begin; i < std::min(begin + groups.size, groups.count); i += hn::Lanes(d)) {
        if (hn::AllFalse(d, hn::Eq(ErrorLanes<Loader>{block}.Error(i), hn::Set(d, rounded)))) continue;
        std::array<Buffer<T, kMostLanes>, 2> sides;
        hn::Store(Loader::Load(block.golden, i), d, sides[0].data());
        hn::Store(Loader::Load(block.tested, i), d, sides[1].data());
        for (size_t lane = 0; lane < hn::Lanes(d); lane += hn::Lanes(Tag<double>()))
          largest = hn::Max(largest, hn::Abs(hn::Sub(LoadWide(&sides[1][lane]), LoadWide(&sides[0][lane]))));
      }
    }
    return LargestLane<double>(largest);
  }

  template <class Loader>
  bool TryAddErrors(const PairBlock& block) {
    const size_t waiting_bytes = unselected_.count * Loader::kBytes;
    if (block.count < kBlockElements || block.golden != unselected_.golden + waiting_bytes ||
        block.tested != unselected_.tested + waiting_bytes)
      SelectLargest();
    const Groups<T> groups(block.count);
    const DifferenceSums<T> found = DifferencePass<T, Loader>(block, groups, leaders_).Run();
    const T largest = found.largest_error;
    if (!FitsLanes(found.golden, block.golden_type) || !FitsLanes(found.tested, block.tested_type) ||
        (largest != 0 && largest < kSmallest))
      return false;
    AddSides(found.golden, found.tested, block.count);
    sums_.both_zero += found.both_zero;
    sums_.errors += found.errors;
    sums_.error_squares += found.error_squares;
    sums_.dot += found.dot;
    sums_.ratios += found.ratios;
    if (largest > 0 && largest >= static_cast<T>(sums_.largest_error)) {
      const T* maxima = &leaders_.errors.firsts[leaders_.count];
      sums_.largest_error = std::max(sums_.largest_error, ExactLargestError<Loader>(block, groups, maxima, largest));
    }
    if (limits_.MayPassHardLimit(largest) || MayExceed<Loader>(block, groups))
      limits_.template Count<Loader>(block, statistics_);

    leaders_.count += groups.Lanes();
    leaders_.errors.largest = std::max(leaders_.errors.largest, largest);
    leaders_.ratios.largest = std::max(leaders_.ratios.largest, found.largest_ratio);
    if (unselected_.count == 0) {
      unselected_ = block;
      select_ = &LaneKernel::SelectLargestWith<Loader>;
    } else {
      unselected_.count += block.count;
    }
    if (!block.is_in_place || block.count < kBlockElements ||
        unselected_.count == kBlocksSelectedAtOnce * kBlockElements)
      SelectLargest();
    return true;
  }

  template <class Loader>
  void SelectLargestWith() {
    const Groups<T> groups(unselected_.count);
    const ErrorLanes<Loader> lanes{unselected_};
    top_errors_.Offer([lanes](size_t i) HWY_ATTR { return lanes.Error(i); }, groups, leaders_.errors);
    top_ratios_.Offer([lanes](size_t i) HWY_ATTR { return lanes.Ratio(i); }, groups, leaders_.ratios);
  }

  void SelectLargest() {
    if (unselected_.count == 0) return;
    (this->*select_)();
    unselected_.count = leaders_.count = 0;
    leaders_.errors.largest = leaders_.ratios.largest = 0;
  }

  Buffer<T> golden_;
  Buffer<T> tested_;
  Sums sums_;
  PairBlock unselected_{};  // adjacent blocks whose largest errors are yet to be picked out
  void (LaneKernel::*select_)() = nullptr;
  PairLeaders<T> leaders_;
  TopSelector<T> top_errors_;
  TopSelector<T> top_ratios_;
  LaneLimits<T> limits_;
  Statistics& statistics_;
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
