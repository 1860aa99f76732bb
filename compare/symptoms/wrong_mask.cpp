#include "compare/symptoms/wrong_mask.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <bit>
#include <numeric>

#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

constexpr int64_t kPagesInTask = 128;

}  // namespace

WrongMask::WrongMask(const TensorView& golden, const TensorView& tested, const ErrorLimit& limit)
    : size_(golden.Count()), pages_((size_ + kPageElements - 1) / kPageElements), before_(pages_.size() + 1) {
  const int64_t pages = std::ssize(pages_);
  if (pages <= kPagesInTask) {
    MarkPages(golden, tested, limit, 0, pages);
  } else {
    // The loop is isolated, so that a thread that waits for it does not open further pairs.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(int64_t{0}, pages, kPagesInTask, [&](int64_t first) {
        MarkPages(golden, tested, limit, first, std::min(first + kPagesInTask, pages));
      });
    });
  }
  std::partial_sum(before_.begin(), before_.end(), before_.begin());
}

void WrongMask::MarkPages(const TensorView& golden, const TensorView& tested, const ErrorLimit& limit, int64_t first,
                          int64_t last) {
  Page page{};
  const FlatRange range{first * kPageElements, std::min(last * kPageElements, size_)};
  WalkAlignedBlocks(golden, tested, range, [&](int64_t begin, const PairBlock& block) {
    MarkErrors(block, limit, &page[begin % kPageElements / 64]);
    const int64_t end = begin + static_cast<int64_t>(block.count);
    if (end % kPageElements != 0 && end != size_) return;
    const int64_t number = begin / kPageElements;
    int64_t& wrong = before_[number + 1];
    for (const uint64_t word : page) wrong += Ones(word);
    if (wrong > 0 && wrong < kPageElements) pages_[number] = std::make_unique<Page>(page);
    page = {};
  });
}

int64_t WrongMask::CountInLong(int64_t begin, int64_t end) const {
  int64_t count = 0;
  while (begin < end) {
    const int64_t number = begin / kPageElements;
    if (const int64_t pages = begin % kPageElements == 0 ? (end - begin) / kPageElements : 0; pages > 0) {
      count += before_[number + pages] - before_[number];
      begin += pages * kPageElements;
      continue;
    }
    const int64_t length = std::min(kPageElements - begin % kPageElements, end - begin);
    count += pages_[number] ? CountInPage(*pages_[number], begin % kPageElements, length) : (*this)[begin] ? length : 0;
    begin += length;
  }
  return count;
}

int64_t WrongMask::CountInPage(const Page& page, uint64_t first, uint64_t length) {
  const uint64_t last = first + length - 1;
  int64_t count = 0;
  for (uint64_t word = first / 64; word <= last / 64; ++word) count += Ones(page[word]);
  return count - Ones(page[first / 64] & ~(~uint64_t{0} << first % 64)) - Ones(page[last / 64] >> last % 64 >> 1);
}

int64_t WrongMask::Next(int64_t index) const {
  while (index < size_) {
    const int64_t page = index / kPageElements;
    const uint64_t bits = Word(index / 64) >> index % 64;
    if (bits != 0) return index + std::countr_zero(bits);
    index = before_[page + 1] == before_[page] ? (page + 1) * kPageElements : index - index % 64 + 64;
  }
  return -1;
}

std::vector<int64_t> WrongMask::Spread(int64_t most) const {
  const int64_t taken = std::min(most, Count());
  std::vector<int64_t> indices(taken);
  int64_t word = 0;
  int64_t before_word = 0;
  for (int64_t i = 0; i < taken; ++i) {
    const int64_t first = Count() * i / taken;
    const int64_t end = Count() * (i + 1) / taken;
    const int64_t rank = first + static_cast<int64_t>(Jitter(i) * static_cast<double>(end - first));
    if (rank >= before_[word / kPageWords + 1]) {
      const int64_t page = std::upper_bound(before_.begin(), before_.end(), rank) - before_.begin() - 1;
      word = page * kPageWords;
      before_word = before_[page];
    }
    while (before_word + Ones(Word(word)) <= rank) before_word += Ones(Word(word++));
    uint64_t bits = Word(word);
    for (int64_t skipped = before_word; skipped < rank; ++skipped) bits &= bits - 1;
    indices[i] = word * 64 + std::countr_zero(bits);
  }
  return indices;
}

}  // namespace dumpdiff
