#include "pipeline/sources/pypto/golden_matcher.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "formats/pypto/dump_file.h"

namespace dumpdiff {
namespace {

// One golden for each time the call ran, if a leaf copies the same tile more than once: the last copy out, or the
// largest copy in.
Goldens OnePerExecution(const Goldens& goldens) {
  const auto smaller = [](const Golden* a, const Golden* b) {
    return CheckedElementCount(a->ValidShape()) < CheckedElementCount(b->ValidShape());
  };
  const Golden* chosen =
      goldens.front()->is_output ? goldens.back() : *std::max_element(goldens.begin(), goldens.end(), smaller);
  Goldens kept;
  std::copy_if(goldens.begin(), goldens.end(), std::back_inserter(kept),
               [&](const Golden* golden) { return golden->op_magic == chosen->op_magic; });
  return kept;
}

}  // namespace

GoldenMatcher::GoldenMatcher(const GoldenCatalog& catalog, const DumpListing& listing,
                             const OptionalInput<Program>& program)
    : catalog_(catalog),
      listing_(listing),
      lookup_(catalog, program),
      answered_(catalog.Operands().size()),
      groups_(listing.GroupCount()) {}

Match GoldenMatcher::Find(size_t item, const DumpHeader& header) {
  const size_t group_number = listing_.GroupOf(item);
  Group& group = groups_[group_number];
  if (!header.loops.empty() && !group.was_resolved) {
    const Candidates candidates = lookup_.For(header, listing_[item].parsed.operand);
    if (candidates.goldens.empty()) return {nullptr, candidates.absence};
    if (candidates.by_loops && candidates.goldens.size() == 1) {
      answered_[catalog_.NumberOf(*candidates.goldens.front())] = true;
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
  struct Contest {
    Candidates candidates;
    std::vector<Rival> rivals;  // in order of time
  };
  const size_t first = listing_.GroupBegin(group);
  matches.resize(listing_.GroupEnd(group) - first);
  std::map<std::tuple<const Golden*, size_t, Absence>, Contest> contests;  // by their first candidate and how many
  std::map<std::tuple<CallName, Operand, Box, Shape, std::string>, Contest*> looked_up;
  for (size_t item = first; item < listing_.GroupEnd(group); ++item) {
    const Result<DumpHeader> header = ReadDumpHeader(listing_.DirectoryOf(item), listing_[item].name);
    if (!header) continue;
    const DumpName& name = listing_[item].parsed;
    Contest*& known = looked_up[{{header->root_hash, header->callop, header->func_hash, header->raw_magic},
                                 name.operand,
                                 {header->offset, header->shape},
                                 header->raw_shape,
                                 lookup_.LoopsThatCount(*header, name.operand.is_output)}];
    if (known == nullptr) {
      Candidates candidates = lookup_.For(*header, name.operand);
      const Goldens& goldens = candidates.goldens;
      known = &contests[{goldens.empty() ? nullptr : goldens.front(), goldens.size(), candidates.absence}];
      known->candidates = std::move(candidates);
    }
    known->rivals.push_back({item, {name.seq, header->func_id}});
    matches[item - first].absence = known->candidates.absence;
  }
  for (auto& [key, contest] : contests) {
    if (!contest.candidates.goldens.empty()) PairInOrder(contest.candidates, std::move(contest.rivals), matches, first);
  }
}

void GoldenMatcher::PairInOrder(const Candidates& candidates, std::vector<Rival> rivals, std::span<Match> matches,
                                size_t first) {
  // The iterations of a batch run in any order.
  std::stable_sort(rivals.begin(), rivals.end(),
                   [](const Rival& a, const Rival& b) { return a.execution < b.execution; });
  // A task may have the same tile as two operands; its dumps then share their time stamp.
  std::vector<size_t> task_of(rivals.size(), 0);
  for (size_t i = 1; i < rivals.size(); ++i) {
    const DumpName& name = listing_[rivals[i].item].parsed;
    const DumpName& before = listing_[rivals[i - 1].item].parsed;
    const bool same_task = name.time_stamp == before.time_stamp && name.operand != before.operand;
    task_of[i] = task_of[i - 1] + (same_task ? 0 : 1);
  }
  const size_t tasks = task_of.back() + 1;
  const Goldens& all = candidates.goldens;
  const Goldens executions = OnePerExecution(all);
  const bool one_iteration = candidates.by_loops && std::all_of(all.begin(), all.end(), [&](const Golden* golden) {
                               return golden->loops == all.front()->loops;
                             });
  const Goldens* in_order = nullptr;
  if (all.size() == tasks) in_order = &all;
  if (executions.size() == tasks && (one_iteration || in_order == nullptr)) in_order = &executions;
  for (size_t i = 0; i < rivals.size(); ++i) {
    Match& match = matches[rivals[i].item - first];
    if (in_order != nullptr) {
      match = {(*in_order)[task_of[i]]};
    } else if (one_iteration) {
      match = {executions.front()};
    } else {
      match = {nullptr, Absence::kSeveralIterations, static_cast<uint32_t>(tasks),
               static_cast<uint32_t>(executions.size())};
    }
  }
  // Of ambiguous goldens, only those beyond the number of tasks are missing.
  const size_t answered = in_order != nullptr || one_iteration ? all.size() : tasks * all.size() / executions.size();
  for (size_t i = 0; i < std::min(answered, all.size()); ++i) answered_[catalog_.NumberOf(*all[i])] = true;
}

Goldens GoldenMatcher::Missing() const {
  // A loose row may concern a tensor inside its kernel. It is known to be an operand's once any dump has answered it.
  const auto operation_of = [](const Golden& golden) {
    return std::tuple(golden.func_hash, golden.op_magic, golden.is_output);
  };
  std::set<std::tuple<uint64_t, int32_t, bool>> of_operands;
  for (const Golden& golden : catalog_.Operands()) {
    const bool is_copy = golden.form == GoldenForm::kTile || golden.IsInWholeFile();
    if (golden.tie == GoldenTie::kLoose && is_copy && answered_[catalog_.NumberOf(golden)]) {
      of_operands.insert(operation_of(golden));
    }
  }
  Goldens missing;
  for (const Golden& golden : catalog_.Operands()) {
    if (answered_[catalog_.NumberOf(golden)] || golden.tie == GoldenTie::kEarlierPass) continue;
    if (golden.tie == GoldenTie::kPlaced || of_operands.contains(operation_of(golden))) missing.push_back(&golden);
  }
  return missing;
}

}  // namespace dumpdiff
