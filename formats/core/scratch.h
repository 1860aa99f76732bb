#pragma once

#include <cstddef>
#include <utility>

namespace dumpdiff {

// Uninitialised memory that is used again once it is given back, by the same thread if possible. Reading into fresh
// memory would cost a page fault for every 4 KiB, and miss the cache.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(size_t size);
  Scratch(Scratch&& other) noexcept : block_(std::exchange(other.block_, {})) {}
  Scratch& operator=(Scratch&& other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Scratch();

  std::byte* Data() const { return block_.data; }

  struct Block {
    std::byte* data = nullptr;
    size_t capacity = 0;
  };

 private:
  Block block_;
};

}  // namespace dumpdiff
