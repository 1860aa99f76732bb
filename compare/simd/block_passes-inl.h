// Where the comparison spends its time: one pass for a block that is the same on both sides, as most are, and one for a
// block that is not.
#if defined(DUMPDIFF_BLOCK_PASSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUMPDIFF_BLOCK_PASSES_INL_H
#undef DUMPDIFF_BLOCK_PASSES_INL_H
#else
#define DUMPDIFF_BLOCK_PASSES_INL_H
#endif

#include <limits>
#include <optional>

#include "compare/simd/lanes-inl.h"
#include "compare/simd/top_selector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

template <typename T>
struct SideSums {
  T min = std::numeric_limits<T>::max();
  T max = std::numeric_limits<T>::lowest();
  double sum = 0;
  double abs_sum = 0;
  double squares = 0;
  int64_t zeros = 0;

  void Add(const SideSums& other) {
    *this = {std::min(min, other.min), std::max(max, other.max), sum + other.sum,
             abs_sum + other.abs_sum,  squares + other.squares,  zeros + other.zeros};
  }

  SideTotals AsTotals(int64_t count) const { return {min, max, sum, abs_sum, count, zeros}; }
};

// A ratio is d / (|g| + |t|), half the relative error.
template <typename T>
struct DifferenceSums {
  SideSums<T> golden;
  SideSums<T> tested;
  double errors;
  double error_squares;
  double ratios;
  double dot;
  T largest_error;
  T largest_ratio;
  int64_t both_zero;
};

template <typename T>
struct PairLeaders {
  Leaders<T> errors;
  Leaders<T> ratios;
  size_t count = 0;  // in use
};

// One side's sums in each lane of each group.
template <typename T>
struct SidePartials {
  typename Groups<T>::Partials sums;
  typename Groups<T>::Partials abs_sums;
  typename Groups<T>::Partials squares;

  HWY_INLINE void Store(size_t at, Vector<T> sum, Vector<T> abs_sum, Vector<T> square_sum) {
    hn::Store(sum, Tag<T>(), &sums[at]);
    hn::Store(abs_sum, Tag<T>(), &abs_sums[at]);
    hn::Store(square_sum, Tag<T>(), &squares[at]);
  }

  HWY_INLINE SideSums<T> Total(size_t count, Vector<T> low, Vector<T> high, size_t zeros = 0) const {
    return {hn::GetLane(hn::MinOfLanes(Tag<T>(), low)),
            LargestLane<T>(high),
            SumWide(sums.data(), count),
            SumWide(abs_sums.data(), count),
            SumWide(squares.data(), count),
            static_cast<int64_t>(zeros)};
  }
};

// Lets the memory work during the arithmetic. A prefetch past the end of a tensor does no harm.
template <typename T, class Loader>
class NextBlock {
 public:
  explicit NextBlock(const PairBlock& block)
      : coming_(block.coming != nullptr ? *block.coming
                                        : Coming{{block.golden + block.count * Loader::kBytes},
                                                 block.tested + block.count * Loader::kBytes}) {}

  HWY_INLINE void FetchTwoVectorsAt(size_t index) const {
    for (const std::byte* first : {coming_.golden.At(index, Loader::kBytes), coming_.tested + index * Loader::kBytes}) {
      for (size_t line = 0; line < 2 * hn::Lanes(Tag<T>()) * Loader::kBytes; line += 64)
        __builtin_prefetch(first + line, 0, 2);
    }
  }

 private:
  Coming coming_;
};

// Two vectors a turn halve the chain of dependent additions.
template <typename T>
HWY_INLINE void AddToSide(Vector<T> first, Vector<T> second, Vector<T>& low, Vector<T>& high, Vector<T>& sum,
                          Vector<T>& abs_sum) {
  low = hn::Min(low, hn::Min(first, second));
  high = hn::Max(high, hn::Max(first, second));
  sum = hn::Add(sum, hn::Add(first, second));
  abs_sum = hn::Add(abs_sum, hn::Add(hn::Abs(first), hn::Abs(second)));
}

// Gives up soon after the first bit in which the sides differ.
template <typename T, class Loader>
HWY_NOINLINE std::optional<SideSums<T>> MeasureIfSame(const PairBlock block) {
  const Tag<T> d;
  const hn::RebindToUnsigned<Tag<T>> bits;
  const size_t lanes = hn::Lanes(d);
  const NextBlock<T, Loader> next(block);
  SidePartials<T> partials;
  size_t partial = 0;
  Vector<T> low = Loader::Load(block.golden, 0);
  Vector<T> high = low;
  size_t zeros = 0;
  for (size_t i = 0; i < block.count; partial += lanes) {
    auto differences = hn::Zero(bits);
    Vector<T> sum = hn::Zero(d);
    Vector<T> abs_sum = sum;
    Vector<T> first_squares = sum;
    Vector<T> second_squares = sum;
    for (const size_t end = std::min(i + Groups<T>::LargestSize(), block.count); i < end; i += 2 * lanes) {
      next.FetchTwoVectorsAt(i);
      for (size_t vector = 0; vector < 2 * Loader::kBytes / sizeof(T); ++vector) {
        const auto load = [&](const std::byte* side) HWY_ATTR {
          return hn::BitCast(bits, NativeLoader<T>::Load(side + i * Loader::kBytes, vector * lanes));
        };
        differences = hn::Or(differences, hn::Xor(load(block.golden), load(block.tested)));
      }
      Vector<T> first;
      Vector<T> second;
      LoadTwo<Loader>(block.golden, i, first, second);
      AddToSide<T>(first, second, low, high, sum, abs_sum);
      first_squares = hn::MulAdd(first, first, first_squares);
      second_squares = hn::MulAdd(second, second, second_squares);
      zeros += hn::CountTrue(d, hn::Eq(first, hn::Zero(d))) + hn::CountTrue(d, hn::Eq(second, hn::Zero(d)));
    }
    if (!hn::AllTrue(bits, hn::Eq(differences, hn::Zero(bits)))) return std::nullopt;
    partials.Store(partial, sum, abs_sum, hn::Add(first_squares, second_squares));
  }
  return partials.Total(partial, low, high, zeros);
}

// Takes both sides and their errors in one loop where there are 32 vector registers, and else in two.
template <typename T, class Loader>
class DifferencePass {
 public:
  // It writes the block's leaders after those in use.
  DifferencePass(const PairBlock& block, const Groups<T>& groups, PairLeaders<T>& leaders)
      : block_(block), groups_(groups), leaders_(leaders) {}

  DifferenceSums<T> Run() {
    if constexpr (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3) {
      Walk<true, false>();
      Walk<false, true>();
    } else {
      Walk<true, true>();
    }
    const size_t lanes = groups_.Lanes();
    found_.errors = SumWide(error_sums_.data(), lanes);
    found_.error_squares = SumWide(square_sums_.data(), lanes);
    found_.ratios = SumWide(ratio_sums_.data(), lanes);
    found_.dot = SumWide(dots_.data(), lanes);
    found_.largest_error = leaders_.errors.LargestOf(leaders_.count, lanes);
    found_.largest_ratio = leaders_.ratios.LargestOf(leaders_.count, lanes);
    found_.golden.zeros = found_.tested.zeros = found_.both_zero;
    if (found_.largest_ratio >= 1) CountLoneZeros();
    return found_;
  }

 private:
  // A zero on one side alone has the ratio 1, so most groups need no look.
  void CountLoneZeros() {
    const Tag<T> d;
    const T* ratios = &leaders_.ratios.firsts[leaders_.count];
    size_t in_golden = 0;
    size_t in_tested = 0;
    for (size_t begin = 0; begin < groups_.count; begin += groups_.size, ratios += hn::Lanes(d)) {
      if (hn::AllTrue(d, hn::Lt(hn::Load(d, ratios), hn::Set(d, 1)))) continue;
      for (size_t i = begin, end = std::min(begin + groups_.size, groups_.count); i < end; i += hn::Lanes(d)) {
        const auto golden = hn::Eq(Loader::Load(block_.golden, i), hn::Zero(d));
        const auto tested = hn::Eq(Loader::Load(block_.tested, i), hn::Zero(d));
        in_golden += hn::CountTrue(d, hn::AndNot(tested, golden));
        in_tested += hn::CountTrue(d, hn::AndNot(golden, tested));
      }
    }
    found_.golden.zeros += static_cast<int64_t>(in_golden);
    found_.tested.zeros += static_cast<int64_t>(in_tested);
  }

  template <bool kSides, bool kErrors>
  HWY_NOINLINE void Walk() {
    const Tag<T> d;
    const PairBlock block = block_;  // copies, which stay in registers
    const Groups<T> groups = groups_;
    const NextBlock<T, Loader> next(block);
    size_t partial = 0;
    size_t with_scale = 0;
    Vector<T> golden_low = Loader::Load(block.golden, 0);
    Vector<T> golden_high = golden_low;
    Vector<T> tested_low = Loader::Load(block.tested, 0);
    Vector<T> tested_high = tested_low;
    for (size_t i = 0; i < groups.count; partial += hn::Lanes(d)) {
      const Vector<T> zero = hn::Zero(d);
      Vector<T> golden_sum = zero;
      Vector<T> golden_abs_sum = zero;
      Vector<T> golden_squares = zero;
      Vector<T> tested_sum = zero;
      Vector<T> tested_abs_sum = zero;
      Vector<T> tested_squares = zero;
      Vector<T> error_sum = zero;
      Vector<T> error_squares = zero;
      Vector<T> dot = zero;
      Vector<T> error_first = zero;
      Vector<T> error_second = zero;
      Vector<T> ratio_sum = zero;
      Vector<T> ratio_first = zero;
      Vector<T> ratio_second = zero;
      const auto add_errors = [&](Vector<T> golden, Vector<T> tested) HWY_ATTR {
        const Vector<T> error = hn::Abs(hn::Sub(tested, golden));
        const Vector<T> scale = hn::Add(hn::Abs(golden), hn::Abs(tested));
        const auto has_scale = hn::Gt(scale, zero);
        const Vector<T> ratio = hn::IfThenElseZero(has_scale, hn::Div(error, scale));
        with_scale += hn::CountTrue(d, has_scale);
        dot = hn::MulAdd(golden, tested, dot);
        error_sum = hn::Add(error_sum, error);
        error_squares = hn::MulAdd(error, error, error_squares);
        KeepTwoLargest<T>(error, error_first, error_second);
        ratio_sum = hn::Add(ratio_sum, ratio);
        KeepTwoLargest<T>(ratio, ratio_first, ratio_second);
      };
      for (const size_t end = std::min(i + groups.size, groups.count); i < end; i += 2 * hn::Lanes(d)) {
        Vector<T> golden;
        Vector<T> tested;
        Vector<T> next_golden;
        Vector<T> next_tested;
        LoadTwo<Loader>(block.golden, i, golden, next_golden);
        LoadTwo<Loader>(block.tested, i, tested, next_tested);
        if constexpr (kErrors) {
          next.FetchTwoVectorsAt(i);
          add_errors(golden, tested);
          add_errors(next_golden, next_tested);
        }
        if constexpr (kSides) {
          AddToSide<T>(golden, next_golden, golden_low, golden_high, golden_sum, golden_abs_sum);
          AddToSide<T>(tested, next_tested, tested_low, tested_high, tested_sum, tested_abs_sum);
          golden_squares = hn::MulAdd(next_golden, next_golden, hn::MulAdd(golden, golden, golden_squares));
          tested_squares = hn::MulAdd(next_tested, next_tested, hn::MulAdd(tested, tested, tested_squares));
        }
      }
      if constexpr (kSides) {
        of_golden_.Store(partial, golden_sum, golden_abs_sum, golden_squares);
        of_tested_.Store(partial, tested_sum, tested_abs_sum, tested_squares);
      }
      if constexpr (kErrors) {
        hn::Store(error_sum, d, &error_sums_[partial]);
        hn::Store(error_squares, d, &square_sums_[partial]);
        hn::Store(dot, d, &dots_[partial]);
        hn::Store(ratio_sum, d, &ratio_sums_[partial]);
        leaders_.errors.Store(leaders_.count + partial, error_first, error_second);
        leaders_.ratios.Store(leaders_.count + partial, ratio_first, ratio_second);
      }
    }
    if constexpr (kErrors) found_.both_zero = static_cast<int64_t>(groups.count - with_scale);
    if constexpr (kSides) {
      found_.golden = of_golden_.Total(partial, golden_low, golden_high);
      found_.tested = of_tested_.Total(partial, tested_low, tested_high);
    }
  }

  SidePartials<T> of_golden_;
  SidePartials<T> of_tested_;
  typename Groups<T>::Partials error_sums_;
  typename Groups<T>::Partials square_sums_;
  typename Groups<T>::Partials dots_;
  typename Groups<T>::Partials ratio_sums_;
  DifferenceSums<T> found_;
  const PairBlock& block_;
  const Groups<T>& groups_;
  PairLeaders<T>& leaders_;
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
