// All statistics of a block in lanes of float or double. The work is split into short loops over data in the
// first-level cache, because one loop would need more than the 16 registers of AVX2.
#if defined(DUMPDIFF_LANE_KERNEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUMPDIFF_LANE_KERNEL_INL_H
#undef DUMPDIFF_LANE_KERNEL_INL_H
#else
#define DUMPDIFF_LANE_KERNEL_INL_H
#endif

#include <cstring>
#include <limits>

#include "compare/simd/lanes-inl.h"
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
    return TryLoaded<NativeLoader<T>>(decoded);
  }

  void Finish() {
    if (sums_.count == 0) return;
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
  using Partials = typename Groups<T>::Partials;
  static constexpr ElementType kNative = sizeof(T) == 4 ? ElementType::kFloat32 : ElementType::kFloat64;

  struct Side {
    T min = std::numeric_limits<T>::max();
    T max = std::numeric_limits<T>::lowest();
    double sum = 0;
    double abs_sum = 0;
    double squares = 0;
    int64_t zeros = 0;

    bool FitsLanes(ElementType type) const {
      const T magnitude = std::max(-min, max);
      const T limit = Is64BitInteger(type) ? static_cast<T>(0x1p52) : kLargest;
      return std::isfinite(abs_sum) && magnitude < limit && (magnitude == 0 || magnitude > kSmallest);
    }

    void Add(const Side& other) {
      *this = {std::min(min, other.min), std::max(max, other.max), sum + other.sum,
               abs_sum + other.abs_sum,  squares + other.squares,  zeros + other.zeros};
    }

    SideTotals AsTotals(int64_t count) const { return {min, max, sum, abs_sum, count, zeros}; }
  };

  // Of the blocks so far. The totals' own type would cost as much as a block.
  struct Sums {
    Side golden;
    Side tested;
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

  template <class Loader>
  bool TryLoaded(const PairBlock& block) {
    bool is_same = false;
    const Side golden = MeasureSide<Loader, true>(block, is_same);
    if (!golden.FitsLanes(block.golden_type)) return false;
    const Side tested = is_same ? golden : MeasureSide<Loader, false>(block, is_same);
    if (!tested.FitsLanes(block.tested_type)) return false;
    if (is_same) {
      sums_.both_zero += golden.zeros;
      sums_.dot += golden.squares;
    } else {
      if (!TryAddErrors<Loader>(block)) return false;
      if (golden.zeros > 0 && tested.zeros > 0) sums_.both_zero += CountBothZero<Loader>(block);
    }
    sums_.golden.Add(golden);
    sums_.tested.Add(tested);
    sums_.count += static_cast<int64_t>(block.count);
    return true;
  }

  // Lets the memory work during the arithmetic. A prefetch past the end of a tensor does no harm.
  static HWY_INLINE void FetchAhead(const std::byte* at, size_t bytes) {
    for (size_t line = 0; line < bytes; line += 64) __builtin_prefetch(at + line, 0, 2);
  }

  // Most blocks are the same on both sides, bit for bit, which the golden's turn finds out on its way.
  template <class Loader, bool kIsGolden>
  static HWY_NOINLINE Side MeasureSide(const PairBlock& block, bool& is_same) {
    const std::byte* const elements = kIsGolden ? block.golden : block.tested;
    const std::byte* const other = block.tested;
    const size_t count = block.count;
    const std::array coming = {block.coming[0] != nullptr ? block.coming[0] : elements + count * Loader::kBytes,
                               block.coming[1] != nullptr ? block.coming[1] : other + count * Loader::kBytes};
    const Tag<T> d;
    const hn::RebindToUnsigned<Tag<T>> bits;
    const size_t lanes = hn::Lanes(d);
    Partials sums;
    Partials abs_sums;
    Partials squares;
    size_t partials = 0;
    Vector<T> low = Loader::Load(elements, 0);
    Vector<T> high = low;
    auto differences = hn::Zero(bits);
    size_t zeros = 0;
    for (size_t i = 0; i < count; partials += lanes) {
      Vector<T> sum = hn::Zero(d);
      Vector<T> abs_sum = sum;
      Vector<T> first_squares = sum;
      Vector<T> second_squares = sum;
      // Two vectors a turn halve the chain of dependent additions.
      for (const size_t end = std::min(i + Groups<T>::LargestSize(), count); i < end; i += 2 * lanes) {
        if constexpr (kIsGolden) {
          for (const std::byte* side : coming) FetchAhead(side + i * Loader::kBytes, 2 * lanes * Loader::kBytes);
          for (size_t vector = 0; vector < 2 * Loader::kBytes / sizeof(T); ++vector) {
            const auto load = [&](const std::byte* side) HWY_ATTR {
              return hn::BitCast(bits, NativeLoader<T>::Load(side + i * Loader::kBytes, vector * lanes));
            };
            differences = hn::Or(differences, hn::Xor(load(elements), load(other)));
          }
        }
        Vector<T> first;
        Vector<T> second;
        LoadTwo<Loader>(elements, i, first, second);
        low = hn::Min(low, hn::Min(first, second));
        high = hn::Max(high, hn::Max(first, second));
        sum = hn::Add(sum, hn::Add(first, second));
        abs_sum = hn::Add(abs_sum, hn::Add(hn::Abs(first), hn::Abs(second)));
        first_squares = hn::MulAdd(first, first, first_squares);
        second_squares = hn::MulAdd(second, second, second_squares);
        zeros += hn::CountTrue(d, hn::Eq(first, hn::Zero(d))) + hn::CountTrue(d, hn::Eq(second, hn::Zero(d)));
      }
      hn::Store(sum, d, &sums[partials]);
      hn::Store(abs_sum, d, &abs_sums[partials]);
      hn::Store(hn::Add(first_squares, second_squares), d, &squares[partials]);
    }
    if constexpr (kIsGolden) is_same = hn::AllTrue(bits, hn::Eq(differences, hn::Zero(bits)));
    return {hn::GetLane(hn::MinOfLanes(d, low)), LargestLane<T>(high),
            SumWide(sums.data(), partials),      SumWide(abs_sums.data(), partials),
            SumWide(squares.data(), partials),   static_cast<int64_t>(zeros)};
  }

  template <class Loader>
  static int64_t CountBothZero(const PairBlock& block) {
    const Tag<T> d;
    size_t count = 0;
    for (size_t i = 0; i < block.count; i += hn::Lanes(d)) {
      const Vector<T> either = hn::Or(Loader::Load(block.golden, i), Loader::Load(block.tested, i));
      count += hn::CountTrue(d, hn::Eq(either, hn::Zero(d)));
    }
    return static_cast<int64_t>(count);
  }

  // A ratio is d / (|g| + |t|), half the relative error.
  struct Errors {
    Partials error_sums;
    Partials square_sums;
    Partials dots;
    Partials ratio_sums;
    Leaders<T> errors;
    Leaders<T> ratios;
    size_t partials = 0;
  };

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
  static HWY_NOINLINE void MeasureErrors(const PairBlock block, const Groups<T> groups, Errors& HWY_RESTRICT found) {
    const Tag<T> d;
    Vector<T> largest_error = hn::Zero(d);
    Vector<T> largest_ratio = largest_error;
    size_t partial = 0;
    for (size_t i = 0; i < groups.count; partial += hn::Lanes(d)) {
      Vector<T> error_sum = hn::Zero(d);
      Vector<T> squares = error_sum;
      Vector<T> dot = error_sum;
      Vector<T> error_maximum = error_sum;
      Vector<T> error_second = error_sum;
      Vector<T> ratio_second = error_sum;
      Vector<T> ratio_sum = error_sum;
      Vector<T> ratio_maximum = error_sum;
      const auto add = [&](Vector<T> golden, Vector<T> tested) HWY_ATTR {
        const Vector<T> error = hn::Abs(hn::Sub(tested, golden));
        const Vector<T> scale = hn::Add(hn::Abs(golden), hn::Abs(tested));
        const Vector<T> ratio = hn::IfThenElseZero(hn::Gt(scale, hn::Zero(d)), hn::Div(error, scale));
        error_sum = hn::Add(error_sum, error);
        squares = hn::MulAdd(error, error, squares);
        dot = hn::MulAdd(golden, tested, dot);
        error_second = hn::Max(error_second, hn::Min(error_maximum, error));
        error_maximum = hn::Max(error_maximum, error);
        ratio_sum = hn::Add(ratio_sum, ratio);
        ratio_second = hn::Max(ratio_second, hn::Min(ratio_maximum, ratio));
        ratio_maximum = hn::Max(ratio_maximum, ratio);
      };
      for (const size_t end = std::min(i + groups.size, groups.count); i < end; i += 2 * hn::Lanes(d)) {
        Vector<T> golden;
        Vector<T> tested;
        Vector<T> next_golden;
        Vector<T> next_tested;
        LoadTwo<Loader>(block.golden, i, golden, next_golden);
        LoadTwo<Loader>(block.tested, i, tested, next_tested);
        add(golden, tested);
        add(next_golden, next_tested);
      }
      hn::Store(error_sum, d, &found.error_sums[partial]);
      hn::Store(squares, d, &found.square_sums[partial]);
      hn::Store(dot, d, &found.dots[partial]);
      hn::Store(error_maximum, d, &found.errors.firsts[partial]);
      hn::Store(error_second, d, &found.errors.seconds[partial]);
      hn::Store(ratio_sum, d, &found.ratio_sums[partial]);
      hn::Store(ratio_maximum, d, &found.ratios.firsts[partial]);
      hn::Store(ratio_second, d, &found.ratios.seconds[partial]);
      largest_error = hn::Max(largest_error, error_maximum);
      largest_ratio = hn::Max(largest_ratio, ratio_maximum);
    }
    found.partials = partial;
    found.errors.largest = LargestLane<T>(largest_error);
    found.ratios.largest = LargestLane<T>(largest_ratio);
  }

  template <class Loader>
  bool MayExceed(const PairBlock& block, const Groups<T>& groups, const Errors& found) const {
    const Tag<T> d;
    for (size_t begin = 0, partial = 0; begin < groups.count; begin += groups.size, partial += hn::Lanes(d)) {
      if (!limits_.NeedScreening(hn::Load(d, &found.errors.firsts[partial]),
                                 hn::Load(d, &found.ratios.firsts[partial])))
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
    const Groups<T> groups(block.count);
    Errors found;
    MeasureErrors<Loader>(block, groups, found);
    const T largest = found.errors.largest;
    if (largest != 0 && largest < kSmallest) return false;
    sums_.errors += SumWide(found.error_sums.data(), found.partials);
    sums_.error_squares += SumWide(found.square_sums.data(), found.partials);
    sums_.dot += SumWide(found.dots.data(), found.partials);
    sums_.ratios += SumWide(found.ratio_sums.data(), found.partials);
    if (largest > 0 && largest >= static_cast<T>(sums_.largest_error)) {
      sums_.largest_error =
          std::max(sums_.largest_error, ExactLargestError<Loader>(block, groups, found.errors.firsts.data(), largest));
    }
    if (limits_.MayPassHardLimit(largest) || MayExceed<Loader>(block, groups, found))
      limits_.template Count<Loader>(block, statistics_);
    const ErrorLanes<Loader> lanes{block};
    top_errors_.Offer([lanes](size_t i) HWY_ATTR { return lanes.Error(i); }, groups, found.errors, found.partials);
    top_ratios_.Offer([lanes](size_t i) HWY_ATTR { return lanes.Ratio(i); }, groups, found.ratios, found.partials);
    return true;
  }

  Buffer<T> golden_;
  Buffer<T> tested_;
  Sums sums_;
  TopSelector<T> top_errors_;
  TopSelector<T> top_ratios_;
  LaneLimits<T> limits_;
  Statistics& statistics_;
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
