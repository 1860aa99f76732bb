#include "pipeline/sources/passes/link_rules.h"

#include <algorithm>
#include <set>

namespace dumpdiff {
namespace {

using Calls = std::map<int64_t, std::vector<size_t>>;
using CallMap = std::map<int64_t, int64_t>;

// Calls of one leaf differ only in what they copy.
std::optional<std::tuple<int64_t, int64_t, int64_t, Shape>> FingerprintOf(const Operation& operation) {
  return std::tuple(operation.op_magic, operation.magic, operation.call_raw_magic, operation.copy_offset);
}

void MapByVotes(const PartLinks& part, const Calls& earlier_calls, const Calls& later_calls, CallMap& mapped) {
  const auto by_fingerprint = GroupBy(part.before, part.before_part, &FingerprintOf);
  for (const auto& [call, operations] : later_calls) {
    std::map<int64_t, int64_t> votes;
    if (earlier_calls.contains(call)) votes[call] = 0;
    for (const size_t later : operations) {
      const auto alike = by_fingerprint.find(*FingerprintOf(part.After(later)));
      if (alike != by_fingerprint.end() && alike->second.size() == 1) ++votes[part.Before(alike->second[0]).call];
    }
    const auto rank = [number = call](const auto& vote) { return std::pair(vote.second, vote.first == number); };
    const auto winner = std::ranges::max_element(votes, {}, rank);
    if (winner != votes.end()) mapped[call] = winner->first;
  }
}

// A half that copies nothing has no fingerprint, but runs at the same time as the other half.
void MapByCompany(const PartLinks& part, CallMap& mapped, const Calls& later_calls) {
  CallMap found;
  for (const auto& [call, operations] : later_calls) {
    if (mapped.contains(call)) continue;
    std::set<int64_t> company;
    const auto last = std::ranges::lower_bound(part.after_part, operations.back());
    for (auto at = std::ranges::lower_bound(part.after_part, operations.front()); at != last && company.size() < 2;
         ++at) {
      if (const auto other = mapped.find(part.After(*at).call); other != mapped.end()) company.insert(other->second);
    }
    if (company.size() == 1) found[call] = *company.begin();
  }
  mapped.merge(found);
}

// Two halves that share a leaf would both claim the operations of one.
void DropRivals(const PartLinks& part, const Calls& later_calls, CallMap& mapped) {
  std::map<std::pair<int64_t, int64_t>, int64_t> claims;  // by earlier call and operation
  std::set<int64_t> rivals;
  for (const auto& [call, earlier] : mapped) {
    for (const size_t later : later_calls.at(call)) {
      const int64_t first = claims.try_emplace({earlier, part.After(later).op_magic}, call).first->second;
      if (first != call) rivals.insert({first, call});
    }
  }
  std::erase_if(mapped, [&](const auto& entry) { return entry.first != entry.second && rivals.contains(entry.first); });
}

}  // namespace

std::map<int64_t, int64_t> MapCalls(const PartLinks& part) {
  const auto call_of = [](const Operation& operation) { return std::optional(operation.call); };
  const Calls later_calls = GroupBy(part.after, part.after_part, call_of);
  CallMap mapped;
  MapByVotes(part, GroupBy(part.before, part.before_part, call_of), later_calls, mapped);
  MapByCompany(part, mapped, later_calls);
  DropRivals(part, later_calls, mapped);
  return mapped;
}

}  // namespace dumpdiff
