// Groups the wrong rows of a run into causes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "pipeline/model/held_row.h"

namespace dumpdiff {

// Gives the rows their roles and causes. `rows` has one for every value that is wrong or has outliers.
// A wrong row that is not traced has no role, and a cause by its symptom and kernel.
// `with_roles` may improve the symptoms once the roles are known, before the rows are grouped.
Tracing Trace(const Dataflow& flow, std::span<HeldRow> rows, const std::function<void()>& with_roles = {});

// Counts the rows of each cause, and adds the causes of rows that were not traced.
class CauseCounter {
 public:
  explicit CauseCounter(std::vector<Cause>& causes);

  // `row` is `held` unpacked, with its change.
  void Count(const Row& row, const HeldRow& held);
  // Drops the causes without rows, and returns the example of each other.
  std::vector<const HeldRow*> Finish();

 private:
  std::vector<Cause>& causes_;
  std::unordered_map<std::string, size_t> numbers_;  // by id
  std::vector<const HeldRow*> examples_;
};

using Outputs = std::vector<const Value*>;

// What the `origins` share that none of their kernel's `passing` outputs does: a core, an edge, an offset, a loop
// value, or coming later. Each is a phrase such as "only on core 7".
std::vector<std::string> SharedTraits(const Outputs& origins, const Outputs& passing);

}  // namespace dumpdiff
