#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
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

  void Forget(Key key) {
    Entries forgotten;  // freed outside the lock
    const std::lock_guard lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) Remove(found->second, forgotten);
  }

  void ForgetAll() {
    Entries forgotten;  // freed outside the lock
    const std::lock_guard lock(mutex_);
    while (!entries_.empty()) Remove(entries_.begin(), forgotten);
  }

  size_t Size() {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

 private:
  struct Entry {
    Entry(Key own_key, int64_t own_bytes) : key(own_key), bytes(own_bytes) {}

    Key key;
    int64_t bytes;
    std::once_flag made;
    Value value;
  };

  using Entries = std::list<std::shared_ptr<Entry>>;

  void Remove(typename Entries::iterator place, Entries& removed) {
    bytes_ -= (*place)->bytes;
    places_.erase((*place)->key);
    removed.splice(removed.end(), entries_, place);
  }

  std::shared_ptr<Entry> Touch(Key key, int64_t bytes) {
    Entries evicted;  // freed outside the lock
    const std::lock_guard lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
    } else {
      entries_.push_front(std::make_shared<Entry>(key, bytes));
      places_.emplace(key, entries_.begin());
      bytes_ += bytes;
    }
    // The last two stay, because threads work on both sides of the change from one value to the next.
    while (entries_.size() > most_values_ || (entries_.size() > 2 && bytes_ > most_bytes_))
      Remove(std::prev(entries_.end()), evicted);
    return entries_.front();
  }

  size_t most_values_;
  int64_t most_bytes_;
  std::mutex mutex_;
  Entries entries_;  // the latest first
  std::map<Key, typename Entries::iterator> places_;
  int64_t bytes_ = 0;
};

}  // namespace dumpdiff
