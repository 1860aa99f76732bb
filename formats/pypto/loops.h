#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dumpdiff {

struct LoopValue {
  std::string name;
  int32_t value = 0;  // the device keeps only 32 bits

  bool operator==(const LoopValue&) const = default;
};

using Loops = std::vector<LoopValue>;

// Reads "name=value@name=value". Items without an integer value are left out.
Loops ParseLoops(std::string_view text);
std::string LoopsText(const Loops& loops);
Loops SortedByName(Loops loops);
std::optional<int32_t> LoopValueOf(const Loops& loops, std::string_view name);

// Whether the names that both have stand for the same values.
bool LoopsAgree(const Loops& a, const Loops& b);

}  // namespace dumpdiff
