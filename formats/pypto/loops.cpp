#include "formats/pypto/loops.h"

#include <algorithm>

#include "formats/text/strings.h"

namespace dumpdiff {

Loops ParseLoops(std::string_view text) {
  Loops loops;
  while (!text.empty()) {
    std::string_view item = TakeUntil('@', text);
    const std::string_view name = Trim(TakeUntil('=', item));
    if (const auto value = ParseInteger(Trim(item))) loops.push_back({std::string(name), static_cast<int32_t>(*value)});
  }
  return loops;
}

std::string LoopsText(const Loops& loops) {
  std::string text;
  for (const LoopValue& loop : loops) {
    if (!text.empty()) text += '@';
    text.append(loop.name).append("=").append(std::to_string(loop.value));
  }
  return text;
}

Loops SortedByName(Loops loops) {
  std::sort(loops.begin(), loops.end(), [](const LoopValue& a, const LoopValue& b) { return a.name < b.name; });
  return loops;
}

std::optional<int32_t> LoopValueOf(const Loops& loops, std::string_view name) {
  for (const LoopValue& loop : loops) {
    if (loop.name == name) return loop.value;
  }
  return std::nullopt;
}

bool LoopsAgree(const Loops& a, const Loops& b) {
  return std::all_of(a.begin(), a.end(), [&](const LoopValue& loop) {
    return LoopValueOf(b, loop.name).value_or(loop.value) == loop.value;
  });
}

}  // namespace dumpdiff
