// Which elements of a pair are wrong, one bit each in row-major order. Every element is looked at. Pages that are all
// right or all wrong take no room, so a huge tensor with a small fault costs little.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "compare/scalar_kernel.h"
#include "compare/simd/marking_kernel.h"

namespace dumpdiff {

class WrongMask {
 public:
  WrongMask(const TensorView& golden, const TensorView& tested, const ErrorLimit& limit);

  int64_t Count() const { return before_.back(); }
  bool operator[](int64_t index) const { return (Word(index / 64) >> index % 64 & 1) != 0; }
  // The marks of `count` elements, at most 64, from `first` on.
  uint64_t Bits(int64_t first, int64_t count) const {
    const int64_t shift = first % 64;
    uint64_t bits = Word(first / 64) >> shift;
    if (shift + count > 64) bits |= Word(first / 64 + 1) << (64 - shift);
    return count == 64 ? bits : bits & ((uint64_t{1} << count) - 1);
  }
  int64_t CountIn(int64_t begin, int64_t end) const {
    return end - begin <= 64 ? Ones(Bits(begin, end - begin)) : CountInLong(begin, end);
  }
  // The first wrong element from `index` on, or -1.
  int64_t Next(int64_t index) const;
  // Up to `most` wrong elements in order, spread evenly among all but in step with no row length.
  std::vector<int64_t> Spread(int64_t most) const;

 private:
  static constexpr auto kPageElements = static_cast<int64_t>(kBlockElements);
  static constexpr int64_t kPageWords = kPageElements / 64;
  using Page = std::array<uint64_t, kPageWords>;

  // std::popcount is a library call where the baseline processor has no instruction for it.
  static int64_t Ones(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return static_cast<int64_t>(((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
  }
  uint64_t Word(uint64_t word) const {
    const uint64_t page = word / kPageWords;
    if (const Page* mixed = pages_[page].get()) return (*mixed)[word % kPageWords];
    return before_[page + 1] == before_[page] ? 0 : ~uint64_t{0};
  }
  int64_t CountInLong(int64_t begin, int64_t end) const;
  static int64_t CountInPage(const Page& page, uint64_t first, uint64_t length);
  void MarkPages(const TensorView& golden, const TensorView& tested, const ErrorLimit& limit, int64_t first,
                 int64_t last);

  int64_t size_;
  std::vector<std::unique_ptr<Page>> pages_;  // null where all are alike
  std::vector<int64_t> before_;               // how many are wrong before each page, and in all
};

// A number in [0, 1) for each n, with no pattern that a tensor's rows could share.
inline double Jitter(int64_t n) { return static_cast<double>((n + 1) * uint64_t{0x9E3779B97F4A7C15} >> 11) * 0x1p-53; }

}  // namespace dumpdiff
