#include "pipeline/sources/pypto/loop_lookup.h"

#include <algorithm>
#include <bit>
#include <mutex>

namespace dumpdiff {
namespace {

constexpr uint32_t kMostScanned = 6;
constexpr size_t kMostLoopNames = 64;

uint64_t SharedNames(const Loops& of_index, const Loops& of_dump) {
  uint64_t bits = 0;
  for (size_t i = 0; i < std::min(of_dump.size(), kMostLoopNames); ++i)
    bits |= LoopValueOf(of_index, of_dump[i].name) ? uint64_t{1} << i : 0;
  return bits;
}

// If the values of the shared names are equal.
LoopFit BestFit(const Loops& of_index, const Loops& of_dump, uint64_t shared) {
  if (shared == 0) return LoopFit::kUnrelated;
  const bool has_same_names =
      of_index.size() == of_dump.size() && std::cmp_equal(std::popcount(shared), of_dump.size());
  return has_same_names ? LoopFit::kSame : LoopFit::kAgreeing;
}

uint64_t HashOfShared(std::pair<LoopFit, uint64_t> family, const Loops& names, const Loops& values) {
  uint64_t hash = family.second * 4 + static_cast<uint64_t>(family.first);
  for (uint64_t bits = family.second; bits != 0; bits &= bits - 1) {
    const auto value = static_cast<uint32_t>(LoopValueOf(values, names[std::countr_zero(bits)].name).value_or(0));
    hash = std::rotl(hash * 0x9E3779B97F4A7C15, 32) + value;
  }
  return hash;
}

}  // namespace

LoopFit FitOfLoops(const Loops& of_index, const Loops& of_dump) {
  return LoopsAgree(of_index, of_dump) ? BestFit(of_index, of_dump, SharedNames(of_index, of_dump))
                                       : LoopFit::kContrary;
}

const LoopLookup::View& LoopLookup::ViewOf(Range range, const Loops& loops) const {
  const uint64_t key = uint64_t{range.begin} << 32 | range.end;
  const auto known = [&]() -> const View* {
    const auto views = views_.find(key);
    if (views == views_.end()) return nullptr;
    const auto found = std::ranges::find_if(views->second, [&](const View& view) {
      return std::ranges::equal(view.names, loops, {}, {}, &LoopValue::name);
    });
    return found == views->second.end() ? nullptr : &*found;
  };
  {
    const std::shared_lock reading(mutex_);
    if (const View* view = known()) return *view;
  }
  const std::unique_lock writing(mutex_);
  if (const View* view = known()) return *view;
  View view;
  for (const LoopValue& loop : loops) view.names.push_back(loop.name);
  view.entries.reserve(range.end - range.begin);
  for (uint32_t position = range.begin; position < range.end; ++position) {
    const Loops& of_index = *list_[position];
    const uint64_t shared = SharedNames(of_index, loops);
    const std::pair family(BestFit(of_index, loops, shared), shared);
    if (std::ranges::find(view.families, family) == view.families.end()) view.families.push_back(family);
    view.entries.emplace_back(HashOfShared(family, loops, of_index), position);
  }
  std::ranges::sort(view.entries);
  return views_[key].emplace_back(std::move(view));
}

template <typename Visit>
void LoopLookup::Search(Range range, const Loops& loops, LoopFit fit, const Visit& visit) const {
  const auto goes_on_after = [&](uint32_t position) {
    return FitOfLoops(*list_[position], loops) != fit || visit(position);
  };
  if (range.end - range.begin <= kMostScanned) {
    for (uint32_t position = range.end; position > range.begin && goes_on_after(position - 1);) --position;
    return;
  }
  const View& view = ViewOf(range, loops);
  for (const auto& family : view.families) {
    if (family.first != fit) continue;
    const uint64_t hash = HashOfShared(family, loops, loops);
    auto end = std::ranges::upper_bound(view.entries, std::pair(hash, range.end));
    while (end != view.entries.begin() && end[-1].first == hash && goes_on_after(end[-1].second)) --end;
  }
}

void LoopLookup::ForEach(Range range, const Loops& loops, LoopFit fit,
                         const std::function<void(uint32_t)>& visit) const {
  Search(range, loops, fit, [&](uint32_t position) {
    visit(position);
    return true;
  });
}

std::optional<uint32_t> LoopLookup::LastThatAgrees(Range range, const Loops& loops) const {
  std::optional<uint32_t> last;
  for (const LoopFit fit : {LoopFit::kSame, LoopFit::kAgreeing, LoopFit::kUnrelated}) {
    Search(range, loops, fit, [&](uint32_t position) {
      last = std::max(last.value_or(0), position);
      return false;
    });
    if (last && fit == LoopFit::kSame) break;
  }
  return last;
}

uint64_t LoopLookup::NamesInUse(Range range, const Loops& loops) const {
  uint64_t bits = 0;
  if (range.end - range.begin <= kMostScanned) {
    for (uint32_t position = range.begin; position < range.end; ++position)
      bits |= SharedNames(*list_[position], loops);
  } else {
    for (const auto& [fit, shared] : ViewOf(range, loops).families) bits |= shared;
  }
  return bits;
}

}  // namespace dumpdiff
