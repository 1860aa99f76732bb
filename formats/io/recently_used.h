#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

namespace dumpdiff {

// Keeps the values that were asked for last, such as open files. It may be used from many threads, and makes each
// value once however many of them ask.
template <typename Key, typename Value>
class RecentlyUsed {
 public:
  explicit RecentlyUsed(size_t most_values, int64_t most_bytes = INT64_MAX)
      : most_values_(most_values), most_bytes_(most_bytes) {}

  template <typename Make>
  std::shared_ptr<const Value> Get(Key key, const Make& make, int64_t bytes = 0) {
    const std::shared_ptr<Entry> entry = Touch(key, bytes);
    std::call_once(entry->made, [&] { entry->value = make(); });
    return {entry, &entry->value};
  }

 private:
  struct Entry {
    Entry(Key own_key, int64_t own_bytes) : key(own_key), bytes(own_bytes) {}

    Key key;
    int64_t bytes;
    std::once_flag made;
    Value value;
  };

  std::shared_ptr<Entry> Touch(Key key, int64_t bytes) {
    decltype(entries_) evicted;  // freed outside the lock
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) {
      entries_.push_front(std::make_shared<Entry>(key, bytes));
      bytes_ += bytes;
    } else {
      entries_.splice(entries_.begin(), entries_, found);
    }
    // The last two stay, because threads work on both sides of the change from one value to the next.
    while (entries_.size() > most_values_ || (entries_.size() > 2 && bytes_ > most_bytes_)) {
      bytes_ -= entries_.back()->bytes;
      evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    }
    return entries_.front();
  }

  size_t most_values_;
  int64_t most_bytes_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;  // the latest first
  int64_t bytes_ = 0;
};

}  // namespace dumpdiff
