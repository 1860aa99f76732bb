#include "pipeline/sources/pypto/whole_golden_cache.h"

#include <algorithm>

namespace dumpdiff {
namespace {

constexpr size_t kMostGoldensKept = 16;
constexpr int64_t kMostBytesKept = int64_t{24} << 20;
constexpr int64_t kLargestResidentGolden = int64_t{16} << 20;

int64_t ResidentBytesOf(const Golden& golden) {
  const int64_t bytes =
      CheckedElementCount(golden.FileShape()).value_or(0) * (golden.type != nullptr ? golden.type->StoredBytes() : 0);
  return bytes <= kLargestResidentGolden ? bytes : 0;
}

}  // namespace

Result<Tensor> WholeGoldenCache::Open(const Golden& golden, IoPolicy policy) {
  policy.resident_limit = kLargestResidentGolden;
  std::shared_ptr<Entry> entry;
  decltype(entries_) evicted;  // unmapped outside the lock
  {
    const std::lock_guard lock(mutex_);
    const auto found =
        std::find_if(entries_.begin(), entries_.end(), [&](const auto& kept) { return kept->golden == &golden; });
    if (found == entries_.end()) {
      entries_.push_front(std::make_shared<Entry>());
      entries_.front()->golden = &golden;
      resident_bytes_ += ResidentBytesOf(golden);
    } else {
      entries_.splice(entries_.begin(), entries_, found);
    }
    entry = entries_.front();
    // The last two stay, because threads work on both sides of the change from one tensor to the next.
    while (entries_.size() > kMostGoldensKept || (entries_.size() > 2 && resident_bytes_ > kMostBytesKept)) {
      resident_bytes_ -= ResidentBytesOf(*entries_.back()->golden);
      evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    }
  }
  std::call_once(entry->opened, [&] {
    uint64_t counted_per_piece = 0;
    entry->tensor = catalog_->Open(golden, policy, counted_per_piece);
  });
  return entry->tensor;
}

}  // namespace dumpdiff
