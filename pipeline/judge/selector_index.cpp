#include "pipeline/judge/selector_index.h"

#include <algorithm>

namespace dumpdiff {
namespace {

constexpr char kAtStart = '^';
constexpr char kAtEnd = '$';
constexpr char kAnywhere = '~';
constexpr char kWholeText = '=';
constexpr size_t kFilingPrefix = 2;

std::string FilingKey(size_t aspect, char anchor, std::string_view text) {
  return std::string{static_cast<char>(aspect), anchor}.append(text);
}

// What every text that the glob matches must hold.
std::string KeyOfGlob(size_t aspect, std::string_view glob) {
  constexpr std::string_view kSpecial = "*?[]\\";
  const size_t first = glob.find_first_of(kSpecial);
  if (first == std::string_view::npos) return FilingKey(aspect, kWholeText, glob);
  std::pair longest(kAtStart, glob.substr(0, first));
  const auto offer = [&](char anchor, std::string_view text) {
    if (text.size() > longest.second.size()) longest = {anchor, text};
  };
  offer(kAtEnd, glob.substr(glob.find_last_of(kSpecial) + 1));
  const bool has_sets = glob.find('[') != std::string_view::npos;
  for (size_t begin = first + 1, end = 0; !has_sets && begin < glob.size(); begin = end + 1) {
    end = std::min(glob.find_first_of(kSpecial, begin), glob.size());
    offer(kAnywhere, glob.substr(begin, end - begin));
  }
  return FilingKey(aspect, longest.first, longest.second);
}

}  // namespace

SelectorIndex::SelectorIndex(const std::vector<Globs>& entries) {
  std::unordered_map<std::string, size_t> sharers;
  for (const Globs& entry : entries) {
    for (size_t aspect = 0; aspect < entry.size(); ++aspect) {
      for (const std::string& glob : entry[aspect]) ++sharers[KeyOfGlob(aspect, glob)];
    }
  }
  for (uint32_t number = 0; number < entries.size(); ++number) {
    const Globs& entry = entries[number];
    std::pair best(SIZE_MAX, entry.size());
    for (size_t aspect = 0; aspect < entry.size(); ++aspect) {
      size_t most = 0;
      for (const std::string& glob : entry[aspect]) most = std::max(most, sharers[KeyOfGlob(aspect, glob)]);
      if (most > 0) best = std::min(best, {most, aspect});
    }
    if (best.second == entry.size()) {
      unfiled_.push_back(number);
      continue;
    }
    for (const std::string& glob : entry[best.second]) {
      const std::string key = KeyOfGlob(best.second, glob);
      forms_[best.second].emplace(key[1], key.size() - kFilingPrefix);
      filed_[key].push_back(number);
    }
  }
}

std::vector<uint32_t> SelectorIndex::CandidatesFor(std::span<const Fact> facts) const {
  std::vector<uint32_t> numbers = unfiled_;
  for (const auto& [aspect, text] : facts) {
    for (const auto& [anchor, length] : forms_[static_cast<size_t>(aspect)]) {
      if (length > text.size() || (anchor == kWholeText && length < text.size())) continue;
      const size_t room = text.size() - length;
      const size_t last = anchor == kAtStart ? 0 : room;
      for (size_t at = anchor == kAtEnd ? room : 0; at <= last; ++at) {
        const auto found = filed_.find(FilingKey(static_cast<size_t>(aspect), anchor, text.substr(at, length)));
        if (found != filed_.end()) numbers.insert(numbers.end(), found->second.begin(), found->second.end());
      }
    }
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace dumpdiff
