#include "formats/io/page_dropper.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace dumpdiff {
namespace {

// One fault may map all of a block of the page cache, also the part of it that was dropped before.
constexpr size_t kLargestCacheBlock = size_t{2} << 20;
constexpr size_t kMostBytesLeftMapped = size_t{24} << 20;
std::atomic<size_t> bytes_left_mapped;

}  // namespace

PageDropper::~PageDropper() { bytes_left_mapped -= waiting_bytes_; }

void PageDropper::DropSoon(Bytes window) {
  if (window.empty()) return;
  Range joined = BlocksOf(window);
  std::vector<Range> dropped;
  {
    const std::lock_guard lock(mutex_);
    size_t counted = 0;
    std::erase_if(waiting_, [&](Range other) {
      if (other.begin > joined.end || other.end < joined.begin) return false;
      joined = {std::min(joined.begin, other.begin), std::max(joined.end, other.end)};
      counted += other.end - other.begin;
      return true;
    });
    waiting_.push_back(joined);
    const size_t added = joined.end - joined.begin - counted;
    waiting_bytes_ += added;
    if ((bytes_left_mapped += added) < kMostBytesLeftMapped) return;
    bytes_left_mapped -= std::exchange(waiting_bytes_, 0);
    dropped.swap(waiting_);
  }
  for (const Range range : dropped) Drop(range);
}

PageDropper::Range PageDropper::BlocksOf(Bytes window) const {
  const size_t first = window.data() - mapping_.data();
  const size_t blocks = (first + window.size() + kLargestCacheBlock - 1) / kLargestCacheBlock;
  const size_t end = std::min(blocks * kLargestCacheBlock, mapping_.size());
  return {std::min(first / kLargestCacheBlock * kLargestCacheBlock, end), end};
}

void PageDropper::Drop(Range range) const {
  madvise(const_cast<std::byte*>(mapping_.data()) + range.begin, range.end - range.begin, MADV_DONTNEED);
}

}  // namespace dumpdiff
