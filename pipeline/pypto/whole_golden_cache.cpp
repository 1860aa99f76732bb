#include "pipeline/pypto/whole_golden_cache.h"

#include <algorithm>

namespace dumpdiff {

Result<Tensor> WholeGoldenCache::Open(const Golden& golden, IoPolicy policy) {
  constexpr size_t kKept = 3;
  policy.resident_limit = size_t{16} << 20;
  std::shared_ptr<Entry> entry;
  std::shared_ptr<Entry> evicted;  // unmapped outside the lock
  {
    const std::lock_guard lock(mutex_);
    const auto found =
        std::find_if(entries_.begin(), entries_.end(), [&](const auto& kept) { return kept->golden == &golden; });
    if (found == entries_.end()) {
      entries_.push_front(std::make_shared<Entry>());
      entries_.front()->golden = &golden;
    } else {
      entries_.splice(entries_.begin(), entries_, found);
    }
    entry = entries_.front();
    if (entries_.size() > kKept) evicted = std::move(entries_.back());
    if (evicted) entries_.pop_back();
  }
  std::call_once(entry->opened, [&] {
    uint64_t counted_per_piece = 0;
    entry->tensor = catalog_->Open(golden, policy, counted_per_piece);
  });
  return entry->tensor;
}

}  // namespace dumpdiff
