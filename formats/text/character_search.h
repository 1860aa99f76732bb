// Searches in short texts, sixteen characters at a time. The loops that compilers make spend most of such a text on
// its last few characters.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "formats/core/bytes.h"

namespace dumpdiff {

using Characters = unsigned char __attribute__((vector_size(16)));

inline Characters CharactersAt(const char* at) { return LoadAt<Characters>(reinterpret_cast<const std::byte*>(at)); }

// `is_sought` takes an unsigned char or Characters.
template <typename Test>
bool AnyCharacter(std::string_view text, Test is_sought) {
  if (text.size() < sizeof(Characters)) {
    return std::ranges::any_of(text, [&](char c) { return is_sought(static_cast<unsigned char>(c)) != 0; });
  }
  const size_t last = text.size() - sizeof(Characters);
  auto found = is_sought(CharactersAt(text.data() + last));
  for (size_t at = 0; at < last; at += sizeof(Characters)) found |= is_sought(CharactersAt(text.data() + at));
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(found);
  return (halves[0] | halves[1]) != 0;
}

// The first `sought` from `at` on, or `end`.
inline const char* FindCharacter(const char* at, const char* end, char sought) {
  for (; end - at >= 16; at += 16) {
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(CharactersAt(at) == static_cast<unsigned char>(sought));
    if ((halves[0] | halves[1]) == 0) continue;
    const int low = std::countr_zero(halves[0]);
    return at + (low + (low == 64 ? std::countr_zero(halves[1]) : 0)) / 8;
  }
  while (at != end && *at != sought) ++at;
  return at;
}

}  // namespace dumpdiff
