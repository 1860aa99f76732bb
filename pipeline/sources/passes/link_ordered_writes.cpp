// An atomic add, a scatter or a transposing copy saves the whole tensor as it stands. Passes change the order of such
// writes, so two files agree only if the same writes have run: after the last, and wherever the orders happen to meet.
#include <algorithm>
#include <unordered_map>

#include "pipeline/sources/passes/link_rules.h"

namespace dumpdiff {
namespace {

using Writes = std::vector<size_t>;

// The writes to each raw tensor, in order.
std::map<int64_t, Writes> WritesByTensor(const Phase& phase, std::span<const size_t> part) {
  return GroupBy(phase, part, [&](const Operation& one) {
    const int64_t tensor = phase.TensorWrittenBy(one);
    return one.WritesIntoTensor() && tensor != kNoMagic ? std::optional(tensor) : std::nullopt;
  });
}

// Writes that may go to one tensor. In leaves, any two to tensors of one size may.
auto PossibleRivals(const PartLinks& part) {
  return GroupBy(part.before, part.before_part, [&](const Operation& one) {
    const bool in_leaves = part.before.form == GraphForm::kLeaves;
    const auto key = std::pair(in_leaves ? CheckedElementCount(one.raw_shape).value_or(0) : one.raw_magic,
                               in_leaves ? one.type_name : "");
    return one.WritesIntoTensor() ? std::optional(key) : std::nullopt;
  });
}

// Links each later write to the earlier one after which the same set of writes had run.
void LinkEqualStates(const PartLinks& part, const std::unordered_map<size_t, Link>& found) {
  std::unordered_map<size_t, size_t> later_of;
  for (const size_t later : part.after_part) {
    const auto ordered = found.find(later);
    const Link& link = ordered == found.end() ? part.links[later] : ordered->second;
    if (link.same_operation) later_of.emplace(link.before, later);
  }
  for (const auto& [key, writes] : PossibleRivals(part)) {
    std::vector<std::pair<size_t, size_t>> order;  // a later write, and the rank of its earlier self
    for (size_t rank = 0; rank < writes.size() && later_of.contains(writes[rank]); ++rank) {
      order.emplace_back(later_of[writes[rank]], rank);
    }
    if (order.size() < writes.size()) continue;
    std::sort(order.begin(), order.end());
    size_t highest = 0;
    for (size_t count = 0; count < order.size(); ++count) {
      const auto [later, rank] = order[count];
      highest = std::max(highest, rank);
      if (!found.contains(later)) continue;
      const Operation& self = part.Before(writes[rank]);
      const Operation& state = part.Before(writes[count]);
      const bool same_tensor = self.call == state.call && self.magic == state.magic;
      if (highest != count || !same_tensor) continue;
      Link link = found.at(later);
      link.before = writes[count];
      link.same_operation = rank == count;
      part.Set(later, std::move(link));
    }
  }
}

// States can be compared only if the writes to a tensor are the same ones in both phases.
void DoubtUnmatchedWrites(const PartLinks& part, std::unordered_map<size_t, Link>& found) {
  std::unordered_map<size_t, int> claims;
  for (const auto& [later, link] : found) ++claims[link.before];
  for (auto& [later, link] : found) link.same_operation &= claims[link.before] == 1;
  for (const auto& [tensor, writes] : WritesByTensor(part.after, part.after_part)) {
    const auto is_matched = [&](size_t one) {
      return (found.contains(one) ? found[one] : part.links[one]).same_operation;
    };
    if (std::ranges::all_of(writes, is_matched)) continue;
    for (const size_t write : writes) {
      if (found.contains(write)) found[write].same_operation = false;
    }
  }
}

void LinkLastWrites(const PartLinks& part, const std::unordered_map<size_t, Link>& found) {
  const std::map<int64_t, Writes> earlier = WritesByTensor(part.before, part.before_part);
  for (const auto& [tensor, writes] : WritesByTensor(part.after, part.after_part)) {
    const auto last = found.find(writes.back());
    if (last == found.end()) continue;
    Link link = last->second;
    if (!link || part.links[last->first]) continue;
    if (const Operation& self = part.Before(link.before); self.WritesIntoTensor()) {
      const auto rivals = earlier.find(part.before.TensorWrittenBy(self));
      if (rivals == earlier.end() || part.Before(rivals->second.back()).SavedShape() != self.SavedShape()) continue;
      link.before = rivals->second.back();
    }
    link.same_operation = false;
    part.Set(last->first, std::move(link));
  }
}

void MarkHalfWritten(const PartLinks& part, const std::unordered_map<size_t, Link>& found) {
  const auto by_tensor = GroupBy(part.after, part.after_part, [&](const Operation& one) {
    const int64_t tensor = part.after.TensorWrittenBy(one);
    return one.WritesIntoTensor() ? std::optional(std::pair(tensor, tensor == kNoMagic ? one.magic : 0)) : std::nullopt;
  });
  for (const auto& [tensor, writes] : by_tensor) {
    if (!found.contains(writes.back()) || !part.links[writes.back()]) continue;
    for (const size_t write : writes) part.links[write].half_written = found.contains(write) && !part.links[write];
  }
}

}  // namespace

void LinkOrderedWrites(const PartLinks& part) {
  std::unordered_map<size_t, Link> found;
  for (const size_t later : part.after_part) {
    if (part.After(later).saved == Saved::kTensorSoFar) found.emplace(later, std::exchange(part.links[later], {}));
  }
  if (found.empty()) return;
  DoubtUnmatchedWrites(part, found);
  LinkEqualStates(part, found);
  LinkLastWrites(part, found);
  MarkHalfWritten(part, found);
}

}  // namespace dumpdiff
