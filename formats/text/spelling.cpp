#include "formats/text/spelling.h"

#include <algorithm>
#include <cctype>
#include <vector>

namespace dumpdiff {
namespace {

constexpr size_t kLongestTypedWord = 64;

std::string Folded(std::string_view word) {
  std::string folded;
  for (const char c : word) {
    if (c != '-' && c != '_') folded += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return folded;
}

// Letters added, dropped, changed, or swapped with their neighbour.
size_t EditsBetween(std::string_view a, std::string_view b) {
  std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& here = edits[i][j];
      here = i + j;
      if (i == 0 || j == 0) continue;
      here = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        here = std::min(here, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string Suggestion(std::string_view typed, std::span<const std::string> known) {
  const std::string word = Folded(typed.substr(0, kLongestTypedWord));
  const std::string* nearest = nullptr;
  size_t fewest = (word.size() + 1) / 3 + 1;
  for (const std::string& candidate : known) {
    const std::string folded = Folded(candidate);
    const bool is_shortened =
        word.size() >= 3 && word != folded && (folded.starts_with(word) || word.starts_with(folded));
    const size_t edits = is_shortened ? 1 : EditsBetween(word, folded);
    if (edits >= fewest) continue;
    fewest = edits;
    nearest = &candidate;
  }
  return nearest == nullptr ? "" : "did you mean '" + *nearest + "'? ";
}

}  // namespace dumpdiff
