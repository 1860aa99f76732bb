// Finds the 100 largest errors without looking at most of them.
//
// The hot loop leaves the maximum of each lane of each group. With 256 such maxima, the 100th largest of them is a
// lower bound for the 100th largest error, so only lanes whose maximum is above it are searched. From then on the bound
// is the 100th largest error so far, and most blocks hold nothing above it.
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

template <typename T>
class TopSelector {
 public:
  // `maxima` has `lanes` entries for each group of `values`, and `largest` is the largest of them.
  void Offer(const T* values, const Groups<T>& groups, const T* maxima, size_t maxima_count, T largest) {
    if (largest <= floor_) return;
    largest_ = std::max(largest_, largest);
    const size_t before = count_;
    const T bound = count_ < kKept ? Threshold(maxima, maxima_count) : floor_;
    Buffer<uint16_t, 2 * Groups<T>::kMostPartials> hits;
    size_t hit_count = 0;
    for (size_t i = 0; i < maxima_count; ++i) {
      hits[hit_count] = static_cast<uint16_t>(i);
      hit_count += maxima[i] > bound ? 1 : 0;
    }
    const size_t lanes = hn::Lanes(Tag<T>());
    size_t count = count_;
    for (size_t hit = 0; hit < hit_count; ++hit) {
      const size_t begin = hits[hit] / lanes * groups.size;
      const size_t end = std::min(begin + groups.size, groups.count);
      for (size_t i = begin + hits[hit] % lanes; i < end; i += lanes) {
        kept_[count] = values[i];
        count += values[i] > bound ? 1 : 0;
      }
    }
    count_ = count;
    RaiseFloor(bound, before);
    if (count_ > kKept + kKept / 2) Prune();
  }

  void FlushInto(TopValues& top, double scale) {
    if (count_ > kKept) Prune();
    for (size_t i = 0; i < count_; ++i) top.Add(scale * kept_[i]);
  }

 private:
  static constexpr size_t kKept = TopValues::kKept;
  using Bits = hwy::MakeUnsigned<T>;

  static size_t CountAbove(const T* values, size_t count, T bound) {
    const Tag<T> d;
    auto above = hn::Zero(CountTag<T>());
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      above = CountLanes<T>(above, hn::Gt(hn::Load(d, values + i), hn::Set(d, bound)));
    }
    return TotalCount<T>(above);
  }

  // A bound that kKept values reach and no more than kKept exceed; floor_ if too few exceed that. Non-negative floats
  // are ordered as their bits are, and bisecting those needs no unpredictable branch per value.
  T Threshold(const T* values, size_t count) const {
    if (CountAbove(values, count, floor_) <= kKept) return floor_;
    auto low = std::bit_cast<Bits>(floor_);
    auto high = std::bit_cast<Bits>(largest_);
    while (high - low > 1) {
      const Bits middle = low + (high - low) / 2;
      const size_t above = CountAbove(values, count, std::bit_cast<T>(middle));
      if (above == kKept) return std::bit_cast<T>(middle);
      (above > kKept ? low : high) = middle;
    }
    return std::bit_cast<T>(high);
  }

  // The values above `bound` were appended from `first` on. If they are too few, the rest were ties with it.
  void RaiseFloor(T bound, size_t first) {
    if (bound == floor_) return;
    while (count_ < first + kKept) kept_[count_++] = bound;
    floor_ = bound;
  }

  void Prune() {
    const size_t lanes = hn::Lanes(Tag<T>());
    std::fill_n(&kept_[count_], lanes, T{0});
    const T bound = Threshold(kept_.data(), (count_ + lanes - 1) / lanes * lanes);
    // Values at or below the floor are only there to make up the number.
    const size_t wanted = bound > 0 ? kKept : 0;
    size_t count = 0;
    for (size_t i = 0; i < count_; ++i) {
      kept_[count] = kept_[i];
      count += kept_[count] > bound ? 1 : 0;
    }
    while (count < wanted) kept_[count++] = bound;
    count_ = count;
    floor_ = bound;
  }

  Buffer<T, kBlockElements + 3 * kKept> kept_;
  size_t count_ = 0;
  T floor_ = 0;  // kKept of the values so far reach it
  T largest_ = 0;
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
