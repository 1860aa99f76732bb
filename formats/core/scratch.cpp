#include "formats/core/scratch.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>
#include <vector>

namespace dumpdiff {
namespace {

using Block = Scratch::Block;

constexpr std::align_val_t kCacheLine{64};
// The allocator keeps smaller blocks at hand itself, if they need not be aligned. ASan must see every block's true size
// and end of life.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kLeastKept = SIZE_MAX;
#else
constexpr size_t kLeastKept = size_t{16} << 10;
#endif

// Whether a block is large enough and not far too large.
bool Suits(size_t capacity, size_t size) { return capacity >= size && capacity <= 3 * size; }

class SpareBlocks {
 public:
  SpareBlocks(size_t most_blocks, size_t most_bytes) : most_blocks_(most_blocks), most_bytes_(most_bytes) {
    blocks_.reserve(most_blocks + 1);
  }
  ~SpareBlocks() {
    for (const Block& block : blocks_) operator delete(block.data, kCacheLine);
  }
  SpareBlocks(const SpareBlocks&) = delete;
  SpareBlocks& operator=(const SpareBlocks&) = delete;

  // The one that was used last, of those that suit.
  Block Take(size_t size) {
    const auto found =
        std::find_if(blocks_.rbegin(), blocks_.rend(), [&](const Block& block) { return Suits(block.capacity, size); });
    return found == blocks_.rend() ? Block{} : Remove(std::prev(found.base()));
  }

  // Frees those that a new block of that size can stand in for, so that it may get their memory.
  void MakeWayFor(size_t size) {
    for (size_t i = blocks_.size(); i-- > 0;) {
      if (Suits(size, blocks_[i].capacity))
        operator delete(Remove(blocks_.begin() + static_cast<ptrdiff_t>(i)).data, kCacheLine);
    }
  }

  // Hands the oldest ones to `evict` until the others fit.
  template <typename Evict>
  void Keep(Block block, Evict evict) {
    blocks_.push_back(block);
    bytes_ += block.capacity;
    while (blocks_.size() > most_blocks_ || bytes_ > most_bytes_) evict(Remove(blocks_.begin()));
  }

 private:
  Block Remove(std::vector<Block>::iterator place) {
    const Block block = *place;
    blocks_.erase(place);
    bytes_ -= block.capacity;
    return block;
  }

  size_t most_blocks_;
  size_t most_bytes_;
  size_t bytes_ = 0;
  std::vector<Block> blocks_;
};

struct SharedSpares {
  std::mutex mutex;
  SpareBlocks blocks{256, size_t{24} << 20};
};

// It is never destroyed, since workers and static tensors may outlive any static.
SharedSpares& Shared() {
  static SharedSpares& shared = *new SharedSpares;
  return shared;
}

void GiveToOthers(Block block) {
  const std::lock_guard lock(Shared().mutex);
  Shared().blocks.Keep(block, [](Block oldest) { operator delete(oldest.data, kCacheLine); });
}

// Null once the thread has begun to end.
SpareBlocks* OwnSpares() {
  thread_local bool has_ended = false;
  struct Own : SpareBlocks {
    Own() : SpareBlocks(8, size_t{5} << 20) {}
    ~Own() { has_ended = true; }
  };
  thread_local Own own;
  return has_ended ? nullptr : &own;
}

}  // namespace

Scratch::Scratch(size_t size) {
  if (size < kLeastKept) {
    block_ = {static_cast<std::byte*>(operator new(size)), size};
    return;
  }
  SpareBlocks* own = OwnSpares();
  if (own != nullptr) block_ = own->Take(size);
  if (block_.data == nullptr) {
    const std::lock_guard lock(Shared().mutex);
    block_ = Shared().blocks.Take(size);
  }
  if (block_.data != nullptr) return;
  // A dump is a little longer than its golden, and each should be able to take the other's place.
  size += kLeastKept / 4;
  if (own != nullptr) own->MakeWayFor(size);
  block_ = {static_cast<std::byte*>(operator new(size, kCacheLine)), size};
}

Scratch::~Scratch() {
  if (block_.capacity < kLeastKept) {
    operator delete(block_.data);
  } else if (SpareBlocks* own = OwnSpares()) {
    own->Keep(block_, GiveToOthers);
  } else {
    operator delete(block_.data, kCacheLine);
  }
}

}  // namespace dumpdiff
