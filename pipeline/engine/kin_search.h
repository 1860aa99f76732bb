// Looks among a run's other tensors for what explains a wrong one: the tensor whose values it holds, or the values
// whose ties its indices differ in. A few sums of every golden find a whole copy anywhere in the run; for a part of
// one, the source names the likeliest.
#pragma once

#include "pipeline/engine/source.h"

namespace dumpdiff {

class KinSearch {
 public:
  explicit KinSearch(size_t items) : sums_(items) {}

  // From any thread, once for each item.
  void Note(const Row& row);
  // Improves the diagnoses of the rows that do not inherit their errors.
  void Reconsider(Source& source, std::span<HeldRow> rows);

 private:
  struct Sums {
    int64_t count = 0;
    float abs_sum = 0;
    float sum = 0;
    float largest = 0;
    bool passes = false;
  };

  struct Rank {
    int64_t count;
    float abs_sum;
    uint32_t item;

    auto Key() const { return std::tuple(count, abs_sum, item); }
  };

  static Sums SumsOf(const SideTotals& values, int64_t count);
  std::vector<size_t> ItemsWithSumsOf(const Row& row) const;
  void Reconsider(Source& source, Row& row, bool may_be_tied, bool looks_for_parts) const;

  std::vector<Sums> sums_;  // of the goldens, by item
  std::vector<Rank> sorted_;
};

}  // namespace dumpdiff
