// The loops over all errors of a tensor that is pictured. An error is not negative.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace dumpdiff {

struct ErrorTally {
  int64_t zeros = 0;
  int64_t finite = 0;
  double largest_finite = 0;

  void Add(double error) {
    zeros += error == 0 ? 1 : 0;
    if (!std::isfinite(error)) return;
    ++finite;
    largest_finite = std::max(largest_finite, error);
  }
};

// Writes each |tested - golden| to `errors`.
ErrorTally Subtract(std::span<const double> golden, std::span<const double> tested, double* errors);
// NaN is not counted.
int64_t CountAtLeast(std::span<const double> errors, double least);
// Where an error is over the largest of its column so far, it becomes that, and `row` becomes that column's row.
void KeepLarger(std::span<const double> errors, double row, double* largest, double* rows);

}  // namespace dumpdiff
