#include "pipeline/engine/read_ahead.h"

#include <sys/resource.h>

#include <chrono>

namespace dumpdiff {
namespace {

constexpr size_t kReadingThreads = 32;
// What is read in a row must stay in the second-level cache until it is compared.
constexpr uint64_t kBytesInARow = uint64_t{384} << 10;
constexpr size_t kItemsInARow = 16;
constexpr uint64_t kLargestSmallItem = uint64_t{256} << 10;
// Larger items are mapped, or keep a disk busy by themselves.
constexpr uint64_t kLargestItemAhead = uint64_t{16} << 20;
// A fifth of the reads must sleep, since a lock may also put one to sleep now and then.
constexpr int kWeightOfASleep = 4;
constexpr int kEnoughWaiting = 4 * kWeightOfASleep;
constexpr int kMostWaiting = 256;
constexpr int kSleepsInARow = 4;

rusage UsageOfThisThread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage;
}

// All threads together keep to an eighth of the descriptors that the process may have.
size_t MostOpenFilesForEach(size_t threads) {
  return std::clamp<size_t>(MostDescriptors() / 8 / threads, 1, kItemsInARow);
}

// Asking takes a system call, so it is done only after slow work. A sleep before that may then be counted for it.
template <typename Work>
bool SleepsIn(const Work& work) {
  constexpr std::chrono::microseconds kQuickerThanAnyDisk{40};
  thread_local int64_t sleeps = 0;
  const auto start = std::chrono::steady_clock::now();
  work();
  if (std::chrono::steady_clock::now() - start < kQuickerThanAnyDisk) return false;
  const int64_t before = std::exchange(sleeps, UsageOfThisThread().ru_nvcsw);
  return sleeps > before;
}

}  // namespace

ReadAhead::ReadAhead(uint64_t most_bytes, size_t comparing_threads)
    : most_bytes_(most_bytes),
      most_mapped_together_(MostOpenFilesForEach(comparing_threads)),
      least_turns_(std::min(comparing_threads, kReadingThreads)) {}

ReadAhead::~ReadAhead() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ReadAhead::Announce(const std::shared_ptr<Items>& items) {
  if (items->bytes_each_ > kLargestItemAhead) return;
  const std::lock_guard lock(mutex_);
  while (!announced_.empty() && announced_.front().expired()) announced_.pop_front();
  announced_.push_back(items);
  if (is_needed_) changed_.notify_one();
}

// Small files are read several in a row, which keeps the kernel's code and ours from evicting each other.
void ReadAhead::TakeSome(Items& items, size_t first, std::vector<Item>& taken) {
  const size_t end = std::min(items.begin_ + items.slots_.size(), first + kItemsInARow);
  for (uint64_t bytes = 0; first + taken.size() < end && bytes < kBytesInARow;) {
    const size_t next = first + taken.size();
    if (!taken.empty() && bytes + items.source_->LikelyBytesOf(next) > kBytesInARow) return;
    const size_t fitting = CountFitting(items, next, std::min(end, next + most_mapped_together_), kBytesInARow - bytes);
    TakeUpTo(std::max<size_t>(fitting, 1), items, next, taken);
    for (const Item& item : std::span(taken).subspan(next - first))
      bytes += item.bytes_read > 0 ? item.bytes_read : items.bytes_each_;
  }
}

// Where files may be slow, those that are not on their way are left to the further threads.
size_t ReadAhead::CountFitting(const Items& items, size_t first, size_t end, uint64_t room) const {
  const bool may_be_slow = waiting_.load(std::memory_order_relaxed) > 0;
  for (size_t number = first; number < end; ++number) {
    if (may_be_slow && items.slots_[number - items.begin_].fetching != Items::Fetching::kBegun) return number - first;
    const uint64_t bytes = items.source_->LikelyBytesOf(number);
    if (bytes == 0 || bytes > room) return number - first;
    room -= bytes;
  }
  return end - first;
}

void ReadAhead::TakeUpTo(size_t most, Items& items, size_t first, std::vector<Item>& taken) {
  const std::span<Items::Slot> slots = std::span(items.slots_).subspan(first - items.begin_);
  size_t count = 0;
  for (; count < most && slots[count].Claim(); ++count) taken.push_back({first + count});
  if (count == 0) return taken.push_back(TakeFromAnother(items, slots.front()));
  const bool slept = SleepsIn([&] { items.source_->MapTogether(std::span(taken).last(count)); });
  if (slept || !is_needed_) NoteWaiting(slept ? kWeightOfASleep : -1);
  thread_local int unexpected_sleeps = 0;
  unexpected_sleeps = slept && slots.front().fetching == Items::Fetching::kNeedless ? unexpected_sleeps + 1 : 0;
  if (unexpected_sleeps >= kSleepsInARow) advice_is_useless_ = true;
}

Item ReadAhead::TakeFromAnother(Items& items, Items::Slot& slot) {
  // One long sleep costs less than one for each item.
  if (slot.state == Items::State::kClaimed) items.slots_.back().state.wait(Items::State::kClaimed);
  slot.state.wait(Items::State::kClaimed);
  if (bytes_ahead_.fetch_sub(std::max(slot.item.bytes_read, items.bytes_each_)) >= most_bytes_) {
    const std::lock_guard lock(mutex_);
    changed_.notify_one();
  }
  if (slot.failure) std::rethrow_exception(slot.failure);
  return std::move(slot.item);
}

void ReadAhead::NoteWaiting(int change) {
  const int before = waiting_.load(std::memory_order_relaxed);
  const int after = std::clamp(before + change, 0, kMostWaiting);
  if (after == before) return;
  waiting_.store(after, std::memory_order_relaxed);  // a count that is lost does no harm
  if (is_needed_ ? after > 0 : after < kEnoughWaiting) return;
  const std::lock_guard lock(mutex_);
  is_needed_ = after > 0;
  advice_is_useless_ = false;
  AllowTurns(most_turns_);
}

void ReadAhead::AllowTurns(size_t turns) {
  most_turns_ = std::clamp(turns, least_turns_, kReadingThreads);
  try {
    while (is_needed_ && !is_ending_ && threads_.size() < most_turns_) threads_.emplace_back([this] { Work(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): at a limit, fewer will do
  }
  if (HasWork()) changed_.notify_one();
}

bool ReadAhead::HasWork() const {
  return is_needed_ && !announced_.empty() && bytes_ahead_ < most_bytes_ && turns_ < most_turns_;
}

void ReadAhead::Work() {
  constexpr size_t kSmallItemsAtATime = 4;
  constexpr size_t kSmallItemsAskedFor = 32;  // if that proves useless, this thread reads them all in turn
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [this] { return is_ending_ || HasWork(); });
    if (is_ending_) return;
    const std::shared_ptr<Items> items = announced_.front().lock();
    if (!items || items->passed_ == items->slots_.size()) {
      announced_.pop_front();
      continue;
    }
    const bool are_small = items->bytes_each_ <= kLargestSmallItem;
    const bool asks_kernel = !advice_is_useless_;
    const size_t first = items->passed_;
    const size_t of_small_ones = asks_kernel ? kSmallItemsAskedFor : kSmallItemsAtATime;
    const size_t end = std::min(first + (are_small ? of_small_ones : 1), items->slots_.size());
    items->passed_ = end;
    if (end == items->slots_.size()) announced_.pop_front();
    const uint64_t bytes = (end - first) * items->bytes_each_;
    bytes_ahead_ += bytes;
    ++turns_;
    if (HasWork()) changed_.notify_one();
    lock.unlock();
    const int64_t sleeps_before = UsageOfThisThread().ru_nvcsw;
    const bool is_fetched = asks_kernel && AskKernelFor(*items, first, end);
    const bool slept = UsageOfThisThread().ru_nvcsw > sleeps_before;
    lock.lock();
    if (is_fetched) {
      bytes_ahead_ -= bytes;
      // More threads help only where they sleep. Elsewhere they take the cores from those that compare.
      AllowTurns(slept ? most_turns_ + 1 : most_turns_ - 1);
    } else {
      AllowTurns(kReadingThreads);
      lock.unlock();
      for (size_t place = first; place < end; ++place) ReadForAnother(*items, place);
      lock.lock();
    }
    --turns_;
  }
}

bool ReadAhead::AskKernelFor(Items& items, size_t first, size_t end) {
  if (items.slots_[end - 1].state != Items::State::kUnclaimed) return true;
  const std::vector<FilePart> parts = items.source_->FilesOf(items.begin_ + first, items.begin_ + end);
  const int64_t blocks_before = UsageOfThisThread().ru_inblock;
  thread_local int slow_openings = 0;
  for (const FilePart& part : parts) {
    Descriptor file;
    slow_openings = SleepsIn([&] { file = OpenToFetch(*part.directory, part.name); }) ? slow_openings + 1 : 0;
    if (slow_openings >= kSleepsInARow) advice_is_useless_ = true;
    if (advice_is_useless_) return false;
    Fetch(file, part.begin, part.end);
  }
  if (parts.empty()) return false;
  const auto count = static_cast<int>(end - first);
  const bool needed_fetching = UsageOfThisThread().ru_inblock > blocks_before;
  for (size_t place = first; place < end; ++place)
    items.slots_[place].fetching = needed_fetching ? Items::Fetching::kBegun : Items::Fetching::kNeedless;
  NoteWaiting(needed_fetching ? count : -count);
  return true;
}

void ReadAhead::ReadForAnother(Items& items, size_t place) {
  Items::Slot& slot = items.slots_[place];
  if (!slot.Claim()) {
    bytes_ahead_ -= items.bytes_each_;
    return;
  }
  slot.item.number = items.begin_ + place;
  try {
    NoteWaiting(SleepsIn([&] { items.source_->Map(slot.item); }) ? kWeightOfASleep : -1);
  } catch (...) {
    slot.failure = std::current_exception();
  }
  bytes_ahead_ += std::max(slot.item.bytes_read, items.bytes_each_) - items.bytes_each_;
  slot.state = Items::State::kRead;
  slot.state.notify_all();
}

}  // namespace dumpdiff
