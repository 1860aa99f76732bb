#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

namespace dumpdiff {

static_assert(std::endian::native == std::endian::little, "the file formats are read in place");

using Bytes = std::span<const std::byte>;

// Reads a value from memory of any alignment.
template <typename T>
T LoadAt(const std::byte* at) {
  T value;
  std::memcpy(&value, at, sizeof(T));
  return value;
}

template <typename T>
void StoreAt(std::byte* at, T value) {
  std::memcpy(at, &value, sizeof(T));
}

inline std::string_view AsText(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
inline Bytes AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

// As __builtin_prefetch numbers them. More lines can be on their way to the second level at once.
enum class CacheLevel { kFirst = 3, kSecond = 2 };

// Has memory brought into the cache, which another core wrote or nobody has touched for long.
template <CacheLevel kLevel = CacheLevel::kFirst>
void Prefetch(const void* memory, size_t bytes) {
  constexpr size_t kCacheLineBytes = 64;
  for (size_t at = 0; at < bytes; at += kCacheLineBytes)
    __builtin_prefetch(static_cast<const char*>(memory) + at, 0, static_cast<int>(kLevel));
  asm volatile("");  // else GCC drops the call of a function that only prefetches, as having no effect
}

}  // namespace dumpdiff
