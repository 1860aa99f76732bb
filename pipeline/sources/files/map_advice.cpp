#include "pipeline/sources/files/map_advice.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "pipeline/sources/files/name_map.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostMapsAdvised = 16;

bool IsInWord(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

// Words, and each other character on its own.
std::vector<std::string_view> WordsOfName(std::string_view name) {
  std::vector<std::string_view> words;
  for (; !name.empty(); name.remove_prefix(words.back().size()))
    words.push_back(name.substr(0, std::max<size_t>(std::ranges::find_if_not(name, IsInWord) - name.begin(), 1)));
  return words;
}

enum Starred : uint8_t { kStart = 1, kEnd = 2, kNumbers = 4 };

// The name with stars for its first `start` and last `end` words, and maybe for the numbers between them.
std::string PatternOf(const std::vector<std::string_view>& words, size_t start, size_t end, bool numbers) {
  std::string pattern = start > 0 ? "*" : "";
  for (size_t i = start; i + end < words.size(); ++i) {
    const size_t letters = numbers ? words[i].find_last_not_of("0123456789") + 1 : words[i].size();
    pattern.append(words[i].substr(0, letters)).append(letters < words[i].size() ? "*" : "");
  }
  return end > 0 ? pattern + '*' : pattern;
}

// From the most particular to the most general.
std::vector<std::string> MapsThatMayFit(const Renaming& renaming) {
  const std::vector<std::string_view> from = WordsOfName(renaming.tested);
  const std::vector<std::string_view> to = WordsOfName(renaming.golden);
  const auto is_mark = [](std::string_view word) { return !IsInWord(word.front()); };
  size_t start = std::ranges::mismatch(from, to).in1 - from.begin();
  size_t end = std::mismatch(from.rbegin(), from.rend(), to.rbegin(), to.rend()).first - from.rbegin();
  start = std::min(start, std::min(from.size(), to.size()) - end);
  // A separator stays with what it parts from the star.
  if (start > 0 && is_mark(from[start - 1])) --start;
  if (end > 0 && is_mark(from[from.size() - end])) --end;
  std::vector<std::string> maps;
  for (int starred = 0; starred <= (kStart | kEnd | kNumbers); ++starred) {
    const auto pattern = [&](const std::vector<std::string_view>& words) {
      return PatternOf(words, (starred & kStart) != 0 ? start : 0, (starred & kEnd) != 0 ? end : 0,
                       (starred & kNumbers) != 0);
    };
    maps.push_back(pattern(from) + '=' + pattern(to));
  }
  return maps;
}

// How many it renames rightly; 0 if it renames any wrongly.
size_t MeritOf(const NameMap& map, const std::vector<Renaming>& wanted) {
  size_t right = 0;
  for (const auto& [tested, golden] : wanted) {
    const std::optional<std::string> renamed = map.Renamed(tested);
    if (renamed && *renamed != golden) return 0;
    right += renamed && tested != golden ? 1 : 0;
  }
  return right;
}

}  // namespace

std::vector<std::string> MapsFor(const std::vector<Renaming>& wanted) {
  std::vector<std::string> maps;
  std::vector<Renaming> left = wanted;
  while (maps.size() <= kMostMapsAdvised) {
    const auto next = std::ranges::find_if(left, [](const Renaming& one) { return one.tested != one.golden; });
    if (next == left.end()) return maps;
    std::optional<NameMap> best;
    size_t best_merit = 0;
    for (const std::string& text : MapsThatMayFit(*next)) {
      const Result<NameMap> map = NameMap::Parse(text);
      const size_t merit = map && map->Renamed(next->tested) ? MeritOf(*map, left) : 0;
      if (merit > std::exchange(best_merit, std::max(best_merit, merit))) best = *map;
    }
    if (!best) return {};
    maps.push_back(best->Text());
    std::erase_if(left, [&](const Renaming& one) { return best->Renamed(one.tested).has_value(); });
  }
  return {};
}

}  // namespace dumpdiff
