// Finds the 100 largest errors without looking at most of them.
//
// The hot loop leaves the two largest values of each lane of each group. The 100th largest of the maxima is a lower
// bound for the 100th largest error, and from then on the bound is about the 100th largest error so far. A group is
// searched only if a lane has two values above the bound. With the 256 maxima of one block that is true of nearly every
// group, and with those of four blocks of one in thirteen.
#if defined(DUMPDIFF_TOP_SELECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUMPDIFF_TOP_SELECTOR_INL_H
#undef DUMPDIFF_TOP_SELECTOR_INL_H
#else
#define DUMPDIFF_TOP_SELECTOR_INL_H
#endif

#include <algorithm>
#include <bit>

#include "compare/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

inline constexpr size_t kBlocksSelectedAtOnce = 4;

// The two largest values of each lane of each group.
template <typename T>
struct Leaders {
  Buffer<T, kBlocksSelectedAtOnce * Groups<T>::kMostPartials> firsts;
  Buffer<T, kBlocksSelectedAtOnce * Groups<T>::kMostPartials> seconds;
  T largest = 0;

  HWY_INLINE void Store(size_t at, Vector<T> first, Vector<T> second) {
    hn::Store(first, Tag<T>(), &firsts[at]);
    hn::Store(second, Tag<T>(), &seconds[at]);
  }

  HWY_INLINE T LargestOf(size_t begin, size_t count) const {
    Vector<T> lanes = hn::Zero(Tag<T>());
    for (size_t i = 0; i < count; i += hn::Lanes(Tag<T>()))
      lanes = hn::Max(lanes, hn::Load(Tag<T>(), &firsts[begin + i]));
    return LargestLane<T>(lanes);
  }
};

template <typename T>
class TopSelector {
 public:
  template <class ValuesAt>
  void Offer(ValuesAt values_at, const Groups<T> groups, const Leaders<T>& leaders) {
    if (leaders.largest <= floor_) return;
    const Tag<T> d;
    largest_ = std::max(largest_, leaders.largest);
    const size_t before = count_;
    // Few lanes are above this, so their values have room.
    const T bound = Threshold(leaders.firsts.data(), groups.Lanes(), kKept, kKept + kKept / 4);
    size_t count = count_;
    for (size_t begin = 0, partial = 0; begin < groups.count; begin += groups.size, partial += hn::Lanes(d)) {
      if (hn::AllFalse(d, hn::Gt(hn::Load(d, &leaders.seconds[partial]), hn::Set(d, bound)))) {
        count += CopyAbove(hn::Load(d, &leaders.firsts[partial]), bound, &kept_[count]);
        continue;
      }
      for (size_t i = begin, end = std::min(begin + groups.size, groups.count); i < end; i += hn::Lanes(d))
        count += CopyAbove(values_at(i), bound, &kept_[count]);
    }
    count_ = count;
    if (bound != floor_) RaiseFloor(bound, before);
    if (count_ > 2 * kKept) Prune(kKept + kKept / 4);
  }

  void FlushInto(TopValues& top, double scale) {
    if (count_ > kKept) Prune(kKept);
    if (count_ == 0) return;
    // The few largest go first.
    const Tag<T> d;
    const size_t padded = Pad();
    floor_ = 0;
    const T bound = Threshold(kept_.data(), padded, TopValues::kFew, TopValues::kFew);
    Buffer<T, kKept + 2 * kMostLanes> ordered;
    size_t count = 0;
    for (size_t i = 0; i < padded; i += hn::Lanes(d))
      count += CopyAbove(hn::Load(d, &kept_[i]), bound, &ordered[count]);
    for (const bool ties : {true, false}) {
      for (size_t i = 0; i < padded && bound > 0; i += hn::Lanes(d)) {
        const Vector<T> values = hn::Load(d, &kept_[i]);
        const auto chosen = ties ? hn::Eq(values, hn::Set(d, bound)) : hn::Lt(values, hn::Set(d, bound));
        count += CopyAbove(hn::IfThenElseZero(chosen, values), 0, &ordered[count]);
      }
    }
    std::array<double, kKept> scaled;
    for (size_t i = 0; i < count; ++i) scaled[i] = scale * ordered[i];
    top.AddWithFewLargestFirst({scaled.data(), count});
  }

 private:
  static constexpr size_t kKept = TopValues::kKept;
  using Bits = hwy::MakeUnsigned<T>;

  // It may overwrite a whole vector. Highway's CompressStore is an instruction that some processors take long over.
  static HWY_INLINE size_t CopyAbove(Vector<T> values, T bound, T* to) {
    const Tag<T> d;
    const auto above = hn::Gt(values, hn::Set(d, bound));
    hn::StoreU(ChosenFirst<T>(values, above), d, to);
    return hn::CountTrue(d, above);
  }

  static size_t CountAbove(const T* values, size_t count, T bound) {
    const Tag<T> d;
    size_t above = 0;
    for (size_t i = 0; i < count; i += hn::Lanes(d))
      above += hn::CountTrue(d, hn::Gt(hn::Load(d, values + i), hn::Set(d, bound)));
    return above;
  }

  // The least value above `low` and the largest up to `high`.
  static std::pair<T, T> Between(const T* values, size_t count, T low, T high) {
    const Tag<T> d;
    Vector<T> least = hn::Set(d, high);
    Vector<T> largest = hn::Zero(d);
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      const Vector<T> some = hn::Load(d, values + i);
      least = hn::Min(least, hn::IfThenElse(hn::Gt(some, hn::Set(d, low)), some, hn::Set(d, high)));
      largest = hn::Max(largest, hn::IfThenZeroElse(hn::Gt(some, hn::Set(d, high)), some));
    }
    return {hn::GetLane(hn::MinOfLanes(d, least)), LargestLane<T>(largest)};
  }

  // A bound that `least` values reach and no more than `most` exceed; floor_ if too few exceed that. Non-negative
  // floats are ordered as their bits are, and bisecting those needs no unpredictable branch per value.
  T Threshold(const T* values, size_t count, size_t least, size_t most) const {
    if (CountAbove(values, count, floor_) <= most) return floor_;
    auto low = std::bit_cast<Bits>(floor_);
    auto high = std::bit_cast<Bits>(largest_);
    for (int turn = 0; high - low > 1; ++turn) {
      // Closing in on the values themselves spares the turns between ties, which narrow types are full of.
      if (turn % 4 == 0) {
        const auto [first, last] = Between(values, count, std::bit_cast<T>(low), std::bit_cast<T>(high));
        if (first == last) return last;
        low = std::bit_cast<Bits>(first) - 1;
        high = std::bit_cast<Bits>(last);
      }
      const Bits middle = low + (high - low) / 2;
      const size_t above = CountAbove(values, count, std::bit_cast<T>(middle));
      if (above >= least && above <= most) return std::bit_cast<T>(middle);
      (above > most ? low : high) = middle;
    }
    return std::bit_cast<T>(high);
  }

  // The values above `bound` were appended from `first` on. If they are too few, the rest were ties with it.
  void RaiseFloor(T bound, size_t first) {
    if (count_ < first + kKept && bound > 0) {
      std::fill(&kept_[count_], &kept_[first + kKept], bound);
      count_ = first + kKept;
    }
    floor_ = bound;
  }

  // Fills the last vector with zeros, and returns its end.
  size_t Pad() {
    const size_t lanes = hn::Lanes(Tag<T>());
    hn::StoreU(hn::Zero(Tag<T>()), Tag<T>(), &kept_[count_]);
    return (count_ + lanes - 1) / lanes * lanes;
  }

  // Values at or below the floor are only there to make up the number.
  void Prune(size_t most) {
    const size_t padded = Pad();
    const T bound = Threshold(kept_.data(), padded, kKept, most);
    size_t count = 0;
    for (size_t i = 0; i < padded; i += hn::Lanes(Tag<T>()))
      count += CopyAbove(hn::Load(Tag<T>(), &kept_[i]), bound, &kept_[count]);
    count_ = count;
    RaiseFloor(bound, 0);
  }

  Buffer<T, (kKept + kKept / 4) * 16 + 3 * kKept> kept_;
  size_t count_ = 0;
  T floor_ = 0;  // kKept of the values so far reach it
  T largest_ = 0;
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
