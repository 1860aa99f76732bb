#include "pipeline/model/keys.h"

#include <algorithm>
#include <utility>

#include <unordered_map>
#include "formats/io/directory.h"
#include "formats/text/strings.h"

namespace dumpdiff {

std::string StableRunName(std::string_view run) {
  std::string stable;
  while (!run.empty()) {
    const std::string part(TakeUntil('/', run));
    if (part != "." && !MatchesGlob("output_[0-9]*_[0-9]*_*", part)) stable = JoinPath(stable, part);
  }
  std::replace(stable.begin(), stable.end(), '|', '!');  // '|' ends the run's part of a key
  return stable;
}

uint64_t RunKeys::Begin(std::string& key) const { return std::hash<std::string>()(key.insert(0, prefix_)); }

RunKeys::Slot& RunKeys::SlotOf(uint64_t hash) {
  for (uint64_t place = hash;; ++place) {
    Slot& slot = slots_[place & (slots_.size() - 1)];
    if (slot.count == 0 || slot.hash == hash) return slot;
  }
}

uint32_t RunKeys::Count(uint64_t hash) {
  if (4 * keys_ >= 3 * slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.count > 0) SlotOf(old.hash) = old;
    }
  }
  Slot& slot = SlotOf(hash);
  slot.hash = hash;
  keys_ += slot.count == 0 ? 1 : 0;
  return ++slot.count;
}

void RunKeys::Number(uint32_t count, std::string& key) {
  if (count > 1) key.append("#").append(std::to_string(count));
}

std::vector<Pairing> PairByKey(std::span<const std::string_view> golden, std::span<const std::string_view> tested) {
  // For each key, a linked list of the tested tensors not yet paired.
  std::unordered_map<std::string_view, std::optional<uint32_t>> first(tested.size());
  std::vector<std::optional<uint32_t>> next(tested.size());
  for (uint32_t i = tested.size(); i-- > 0;) next[i] = std::exchange(first[tested[i]], i);
  std::vector<Pairing> pairs;
  std::vector<bool> taken(tested.size());
  for (uint32_t i = 0; i < golden.size(); ++i) {
    const auto found = first.find(golden[i]);
    const std::optional<uint32_t> partner = found == first.end() ? std::nullopt : found->second;
    pairs.push_back({i, partner});
    if (!partner) continue;
    taken[*partner] = true;
    found->second = next[*partner];
  }
  for (uint32_t i = 0; i < tested.size(); ++i) {
    if (!taken[i]) pairs.push_back({std::nullopt, i});
  }
  return pairs;
}

std::vector<Lineup> LineUpByKey(const std::vector<std::vector<std::string_view>>& lists) {
  std::vector<Lineup> lineups;
  std::vector<std::string_view> keys;
  for (size_t list = 0; list < lists.size(); ++list) {
    for (const Pairing& pair : PairByKey(keys, lists[list])) {
      if (!pair.tested) continue;
      if (!pair.golden) keys.push_back(lists[list][*pair.tested]);
      (pair.golden ? lineups[*pair.golden] : lineups.emplace_back(lists.size()))[list] = pair.tested;
    }
  }
  return lineups;
}

}  // namespace dumpdiff
