// Keeps many files in flight while reading has to wait, as on a cold disk or NFS.
//
// While files come from the page cache, each is read by the thread that compares it, and no other thread is started.
// Once reads are seen to sleep, further threads work through the coming batches in order, until nothing is left to
// wait for. They have the kernel fetch the files into its cache. Where files are slow even to open, where reads
// sleep although there was nothing to fetch, or where the source cannot name its files, they read them and hand them
// over.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "pipeline/engine/source.h"

namespace dumpdiff {

class ReadAhead {
 public:
  // The items of one batch. Each is read by whoever claims it first.
  class Items {
   public:
    Items(std::shared_ptr<Source> source, size_t begin, size_t end, uint64_t bytes_each)
        : source_(std::move(source)), begin_(begin), bytes_each_(bytes_each), slots_(end - begin) {}

   private:
    friend class ReadAhead;
    enum class State : uint32_t { kUnclaimed, kClaimed, kRead };
    enum class Fetching : uint8_t { kNotAskedFor, kBegun, kNeedless };
    struct Slot {
      std::atomic<State> state{State::kUnclaimed};
      std::atomic<Fetching> fetching{Fetching::kNotAskedFor};
      Item item;
      std::exception_ptr failure;

      bool Claim() {
        State unclaimed = State::kUnclaimed;
        return state.compare_exchange_strong(unclaimed, State::kClaimed);
      }
    };

    std::shared_ptr<Source> source_;
    size_t begin_;
    uint64_t bytes_each_;
    std::vector<Slot> slots_;
    size_t passed_ = 0;  // by the further threads
  };

  // It begins no item while it holds `most_bytes` that have not been taken.
  ReadAhead(uint64_t most_bytes, size_t comparing_threads);
  ~ReadAhead();
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  // In the order in which they will be taken.
  void Announce(const std::shared_ptr<Items>& items);
  // Fills `taken`, which is empty, with the item `first` and any small ones after it, after their source's Map. Each
  // must be taken, once.
  void TakeSome(Items& items, size_t first, std::vector<Item>& taken);

 private:
  size_t CountFitting(const Items& items, size_t first, size_t end, uint64_t room) const;
  void TakeUpTo(size_t most, Items& items, size_t first, std::vector<Item>& taken);
  Item TakeFromAnother(Items& items, Items::Slot& slot);
  void NoteWaiting(int change);
  // These two under the mutex. In a turn, one further thread fetches or reads some items.
  void AllowTurns(size_t turns);
  bool HasWork() const;
  void Work();
  // False if the items are better read and handed over.
  bool AskKernelFor(Items& items, size_t first, size_t end);
  void ReadForAnother(Items& items, size_t place);

  uint64_t most_bytes_;
  size_t most_mapped_together_;
  size_t least_turns_;
  size_t most_turns_ = least_turns_;
  size_t turns_ = 0;
  std::atomic<int> waiting_ = 0;  // rises with each item that had to be waited for, and falls with the others
  std::atomic<bool> is_needed_ = false;
  std::atomic<bool> advice_is_useless_ = false;
  std::atomic<uint64_t> bytes_ahead_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::weak_ptr<Items>> announced_;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace dumpdiff
