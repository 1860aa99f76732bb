#include "pipeline/sources/files/rank_groups.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

struct RankedStem {
  uint64_t rank = 0;
  std::string without;  // the rank
  std::string as_process;
};

// The rank is a word of its own: "rank0/x", "step1/rank_2" or "port.rank3".
std::optional<RankedStem> ParseRankedStem(const std::string& stem) {
  constexpr std::string_view kWord = "rank";
  constexpr std::string_view kSeparators = "/._-";
  const auto separates = [&](size_t at) {
    return at >= stem.size() || kSeparators.find(stem[at]) != std::string::npos;
  };
  for (size_t begin = stem.find(kWord); begin != std::string::npos; begin = stem.find(kWord, begin + 1)) {
    size_t digits = begin + kWord.size();
    if (digits < stem.size() && (stem[digits] == '_' || stem[digits] == '-')) ++digits;
    const size_t end = std::min(stem.find_first_not_of("0123456789", digits), stem.size());
    const std::optional<uint64_t> rank = ParseUnsigned(std::string_view(stem).substr(digits, end - digits));
    if (!rank || !separates(begin - 1) || !separates(end)) continue;
    const bool drops_before = begin > 0 && (stem[begin - 1] != '/' || end == stem.size());
    const std::string rest = stem.substr(std::min(drops_before ? end : end + 1, stem.size()));
    return RankedStem{*rank, stem.substr(0, drops_before ? begin - 1 : begin) + rest,
                      stem.substr(0, begin) + "proc" + stem.substr(end)};
  }
  return std::nullopt;
}

std::vector<uint64_t> AbsentRanks(const std::set<uint64_t>& readable, uint64_t count) {
  constexpr size_t kMostNamed = 16;
  std::vector<uint64_t> absent;
  for (uint64_t rank = 0; rank < count && absent.size() < kMostNamed; ++rank) {
    if (!readable.contains(rank)) absent.push_back(rank);
  }
  return absent;
}

}  // namespace

std::optional<RankGroups> GroupRanks(const Survey& whole, Survey& ranked) {
  std::set<std::string> whole_stems;
  std::vector<RankedStem> stems;
  for (const SurveyedFile& file : ranked.files) {
    std::optional<RankedStem> stem = ParseRankedStem(file.stem);
    if (!stem) return std::nullopt;
    stems.push_back(std::move(*stem));
  }
  for (const SurveyedFile& file : whole.files) {
    if (ParseRankedStem(file.stem)) return std::nullopt;
    whole_stems.insert(file.stem);
  }
  if (stems.empty() || whole_stems.empty()) return std::nullopt;
  const bool is_one_file = whole_stems.size() == 1 &&
                           std::ranges::count(stems, stems.front().without, &RankedStem::without) == std::ssize(stems);
  RankGroups groups;
  std::set<uint64_t> readable;
  uint64_t count = 0;
  std::unordered_map<std::string, size_t> numbers;
  for (SurveyedTensor& tensor : std::exchange(ranked.tensors, {})) {
    const SurveyedFile& file = ranked.files[tensor.file];
    const RankedStem& stem = stems[tensor.file];
    count = std::max({count, stem.rank + 1, file.recorder ? file.recorder->ranks : 0});
    std::string name = tensor.name;
    if (file.problem.empty()) {
      readable.insert(stem.rank);
      name = is_one_file                             ? *whole_stems.begin()
             : whole_stems.contains(stem.as_process) ? stem.as_process
                                                     : stem.without;
      if (tensor.entry < file.names.size() && !file.names[tensor.entry].empty())
        name = JoinPath(name, file.names[tensor.entry]);
      if (is_one_file && file.HoldsOne() && whole.tensors.size() == 1) name = whole.tensors.front().name;
    }
    const auto [entry, added] = numbers.try_emplace(name, ranked.tensors.size());
    if (added) {
      ranked.tensors.push_back({name, tensor.file, tensor.entry});
      groups.members.emplace_back();
    }
    if (file.problem.empty())
      groups.members[entry->second].emplace(stem.rank, SurveyedTensor{"", tensor.file, tensor.entry});
  }
  groups.ranks.assign(readable.begin(), readable.end());
  groups.absent = AbsentRanks(readable, count);
  return groups;
}

}  // namespace dumpdiff
