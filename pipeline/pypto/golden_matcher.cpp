#include "pipeline/pypto/golden_matcher.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "formats/pypto/dump_file.h"

namespace dumpdiff {
namespace {

uint64_t PlaceHash(uint32_t callop, int32_t raw_magic, bool is_output, std::span<const int64_t> offset) {
  uint64_t hash = 0;
  const auto mix = [&](uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 29;
  };
  mix(is_output ? 1 : 2);
  mix(uint64_t{callop} << 32 | static_cast<uint32_t>(raw_magic));
  for (const int64_t at : offset) mix(at);
  return hash;
}

bool HasPlaceOf(const DumpHeader& header, bool is_output, const Golden& golden) {
  return golden.callop == header.callop && golden.raw_magic == header.raw_magic && golden.is_output == is_output &&
         std::equal(golden.offset.begin(), golden.offset.end(), header.offset.begin(), header.offset.end());
}

bool ShareALoopName(const Loops& a, const Loops& b) {
  return std::any_of(a.begin(), a.end(), [&](const LoopValue& loop) { return LoopValueOf(b, loop.name).has_value(); });
}

// One golden for each time the call ran, if a leaf copies the same tile more than once.
std::vector<const Golden*> FirstOfEachExecution(const std::vector<const Golden*>& goldens) {
  std::vector<const Golden*> first;
  std::copy_if(goldens.begin(), goldens.end(), std::back_inserter(first),
               [&](const Golden* golden) { return golden->op_magic == goldens.front()->op_magic; });
  return first;
}

}  // namespace

GoldenMatcher::GoldenMatcher(const GoldenCatalog& catalog, const DumpListing& listing)
    : catalog_(catalog),
      listing_(listing),
      loop_lookup_(catalog.LoopSets()),
      overwritten_later_(catalog.Operands().size(), true),
      answered_(catalog.Operands().size()),
      groups_(listing.GroupCount()) {
  entries_.reserve(catalog.Operands().size());
  for (const Golden& golden : catalog.Operands()) {
    entries_.push_back(
        {PlaceHash(golden.callop, golden.raw_magic, golden.is_output, golden.offset), golden.loops, &golden});
  }
  std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.place, a.loops, a.golden) < std::tie(b.place, b.loops, b.golden);
  });
  const Golden* last = nullptr;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (last == nullptr || entries_[i].golden->number > last->number) last = entries_[i].golden;
    if (i + 1 < entries_.size() && entries_[i + 1].place == entries_[i].place) continue;
    overwritten_later_[NumberOf(std::exchange(last, nullptr))] = false;
  }
}

GoldenMatcher::Candidates GoldenMatcher::CandidatesFor(const DumpHeader& header, bool is_output) const {
  const Entry wanted{PlaceHash(header.callop, header.raw_magic, is_output, header.offset)};
  const auto place = std::equal_range(entries_.begin(), entries_.end(), wanted,
                                      [](const Entry& a, const Entry& b) { return a.place < b.place; });
  Candidates candidates;
  Goldens& goldens = candidates.goldens;
  const auto add_with_loops = [&](uint32_t loops) {
    auto [entry, end] = std::equal_range(place.first, place.second, Entry{0, loops},
                                         [](const Entry& a, const Entry& b) { return a.loops < b.loops; });
    for (; entry != end; ++entry) {
      if (HasPlaceOf(header, is_output, *entry->golden)) goldens.push_back(entry->golden);
    }
  };
  const LoopLookup::Fit fit = loop_lookup_.Find(SortedByName(header.loops));
  if (fit.exact) add_with_loops(*fit.exact);
  candidates.exact = !goldens.empty();
  if (!candidates.exact) std::for_each(fit.agreeing.begin(), fit.agreeing.end(), add_with_loops);
  candidates.by_loops = !goldens.empty();
  for (auto entry = place.first; entry != place.second && !candidates.by_loops; ++entry) {
    if (!ShareALoopName(header.loops, catalog_.LoopSets()[entry->loops]) &&
        HasPlaceOf(header, is_output, *entry->golden)) {
      goldens.push_back(entry->golden);
    }
  }
  // Magic numbers recur in other functions. The hashes are not known to be equal on real runs, so they only break ties.
  const auto of_other_kernel = [&](const Golden* golden) { return golden->func_hash != header.func_hash; };
  if (!std::all_of(goldens.begin(), goldens.end(), of_other_kernel)) std::erase_if(goldens, of_other_kernel);
  std::sort(goldens.begin(), goldens.end(),
            [](const Golden* a, const Golden* b) { return std::tie(a->number, a) < std::tie(b->number, b); });
  return candidates;
}

Match GoldenMatcher::Find(size_t item, const DumpHeader& header) {
  const size_t group_number = listing_.GroupOf(item);
  Group& group = groups_[group_number];
  if (!header.loops.empty() && !group.was_resolved) {
    const Candidates candidates = CandidatesFor(header, listing_[item].parsed.operand.is_output);
    if (candidates.goldens.empty()) return {};
    if (candidates.by_loops && candidates.goldens.size() == 1) {
      answered_[NumberOf(candidates.goldens.front())] = true;
      return {candidates.goldens.front()};
    }
  }
  std::call_once(group.resolved, [&] {
    Resolve(group_number, group.matches);
    group.was_resolved = true;
  });
  return group.matches[item - listing_.GroupBegin(group_number)];
}

void GoldenMatcher::Resolve(size_t group, std::vector<Match>& matches) {
  struct Rivals {
    Candidates candidates;
    std::vector<size_t> items;  // in order of time
  };
  const size_t first = listing_.GroupBegin(group);
  matches.resize(listing_.GroupEnd(group) - first);
  std::map<std::pair<const Golden*, size_t>, Rivals> rivals;                 // by their first candidate and how many
  std::map<std::tuple<uint64_t, uint64_t, std::string>, Rivals*> looked_up;  // by place, kernel and loops
  const bool index_has_loops = catalog_.LoopSets().size() > 1 || (!entries_.empty() && !catalog_.LoopSets()[0].empty());
  for (size_t item = first; item < listing_.GroupEnd(group); ++item) {
    const Result<DumpHeader> header = ReadDumpHeader(listing_.DirectoryOf(item), listing_[item].name);
    if (!header) continue;
    const bool is_output = listing_[item].parsed.operand.is_output;
    Rivals*& known = looked_up[{PlaceHash(header->callop, header->raw_magic, is_output, header->offset),
                                header->func_hash, index_has_loops ? LoopsText(header->loops) : ""}];
    if (known == nullptr) {
      Candidates candidates = CandidatesFor(*header, is_output);
      known = &rivals[{candidates.goldens.empty() ? nullptr : candidates.goldens.front(), candidates.goldens.size()}];
      known->candidates = std::move(candidates);
    }
    known->items.push_back(item);
  }
  for (const auto& [key, each] : rivals) {
    if (key.first != nullptr) PairInOrder(each.candidates, each.items, matches, first);
  }
}

void GoldenMatcher::PairInOrder(const Candidates& candidates, const std::vector<size_t>& items,
                                std::span<Match> matches, size_t first) {
  // A task may have the same tile as two operands; its dumps then share their time stamp.
  std::vector<size_t> task_of(items.size(), 0);
  for (size_t i = 1; i < items.size(); ++i) {
    const DumpName& name = listing_[items[i]].parsed;
    const DumpName& before = listing_[items[i - 1]].parsed;
    const bool same_task = name.time_stamp == before.time_stamp && name.operand != before.operand;
    task_of[i] = task_of[i - 1] + (same_task ? 0 : 1);
  }
  const size_t tasks = task_of.back() + 1;
  const Goldens& all = candidates.goldens;
  const Goldens executions = FirstOfEachExecution(all);
  const bool one_iteration = candidates.by_loops && std::all_of(all.begin(), all.end(), [&](const Golden* golden) {
                               return golden->loops == all.front()->loops;
                             });
  const Goldens* in_order = nullptr;
  if (all.size() == tasks) in_order = &all;
  if (executions.size() == tasks && (one_iteration || in_order == nullptr)) in_order = &executions;
  for (size_t i = 0; i < items.size(); ++i) {
    Match& match = matches[items[i] - first];
    if (in_order != nullptr) {
      match = {(*in_order)[task_of[i]]};
    } else if (one_iteration) {
      match = {all.front()};
    } else {
      match = {nullptr, static_cast<uint32_t>(tasks), static_cast<uint32_t>(executions.size())};
    }
  }
  // Of ambiguous goldens, only those beyond the number of tasks are missing.
  const size_t answered = in_order != nullptr || one_iteration ? all.size() : tasks * all.size() / executions.size();
  for (size_t i = 0; i < std::min(answered, all.size()); ++i) answered_[NumberOf(all[i])] = true;
}

std::vector<const Golden*> GoldenMatcher::Missing() const {
  std::vector<const Golden*> missing;
  for (const Golden& golden : catalog_.Operands()) {
    if (!answered_[NumberOf(&golden)]) missing.push_back(&golden);
  }
  return missing;
}

}  // namespace dumpdiff
