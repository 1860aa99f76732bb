// For each operation after a pass, where the same values lie before it. The rules in link_rules.h fill this in.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "pipeline/sources/passes/phase.h"

namespace dumpdiff {

struct Link {
  size_t before = kNoOperation;
  Shape start;                   // of the later operation's region, in the earlier one's file
  Shape reshaped;                // the shape in which that file is read, if it is not its own
  size_t tensor = kNoOperation;  // a file with the later one's coordinates, and all that is written to its tensor
  bool same_operation = false;   // and not merely the same values
  bool inferred = false;         // from what a copy is expected to do, or because nothing else was left
  bool widened = false;          // the later operation has the values in a wider type
  bool half_written = false;     // there is no link, but a later write to the tensor has one

  explicit operator bool() const { return before != kNoOperation; }
};

// The link of a box in the file of `operation`, whose own link is `link`. Empty if not all of it existed before.
Link LinkOfBox(const Phase& before, const Operation& operation, const Link& link, const Box& box);
// The link of all of that file, read in another shape.
Link LinkOfReshaped(const Phase& before, const Operation& operation, const Link& link, const Shape& shape);

// One part of the earlier phase and the same part of the later one.
struct PartLinks {
  const Phase& before;
  const Phase& after;
  std::span<const size_t> before_part;
  std::span<const size_t> after_part;
  std::vector<Link>& links;  // of the whole later phase

  const Operation& Before(size_t number) const { return before.operations[number]; }
  const Operation& After(size_t number) const { return after.operations[number]; }
  bool IsOpen(size_t later) const { return !links[later] && !links[later].half_written && After(later).HasValues(); }

  // Each does nothing, and returns false, unless types and shapes fit.
  bool Set(size_t later, Link link) const;
  bool SetSameOperation(size_t later, size_t earlier, bool inferred = false) const;
};

// The operations that have values, by their keys. `key_of` returns nothing for one to leave out.
template <typename KeyOf>
auto GroupBy(const Phase& phase, std::span<const size_t> operations, const KeyOf& key_of) {
  std::map<typename std::invoke_result_t<KeyOf, const Operation&>::value_type, std::vector<size_t>> groups;
  for (const size_t number : operations) {
    if (!phase.operations[number].HasValues()) continue;
    if (auto key = key_of(phase.operations[number])) groups[std::move(*key)].push_back(number);
  }
  return groups;
}

// Calls `visit(later, earlier)` for each key that exactly one operation has on either side.
template <typename Groups, typename Visit>
void ForUniqueKeys(const Groups& after, const Groups& before, const Visit& visit) {
  for (const auto& [key, later] : after) {
    const auto earlier = before.find(key);
    if (later.size() == 1 && earlier != before.end() && earlier->second.size() == 1)
      visit(later[0], earlier->second[0]);
  }
}

}  // namespace dumpdiff
