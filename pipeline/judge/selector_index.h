// Finds the few of many entries of a rules file that a tensor may match.
//
// An entry is filed under the longest plain text of each glob in one of its lists, namely the list whose texts the
// fewest other entries share. So `name = "layer7.*"` is tried only on names that begin with "layer7.".
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace dumpdiff {

enum class Aspect : uint8_t { kName, kSymbol, kOpcode, kKernel, kRun, kCause };

class SelectorIndex {
 public:
  // By aspect. A tensor must match a glob of every list that is not empty.
  using Globs = std::array<std::vector<std::string>, 6>;
  using Fact = std::pair<Aspect, std::string_view>;

  explicit SelectorIndex(const std::vector<Globs>& entries);

  // The numbers of the entries, in order.
  std::vector<uint32_t> CandidatesFor(std::span<const Fact> facts) const;

 private:
  std::unordered_map<std::string, std::vector<uint32_t>> filed_;  // by aspect, anchor and text
  std::array<std::set<std::pair<char, size_t>>, 6> forms_;        // by aspect: the anchors and lengths in use
  std::vector<uint32_t> unfiled_;
};

}  // namespace dumpdiff
