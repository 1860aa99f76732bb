// The loops over all errors of a tensor that is pictured. An error is not negative.
#pragma once

#include <cstdint>
#include <span>

namespace dumpdiff {

// 0 if there is none.
double LargestFinite(std::span<const double> errors);
// NaN is not counted.
int64_t CountAtLeast(std::span<const double> errors, double least);
// Where an error is over the largest of its column so far, it becomes that, and `row` becomes that column's row.
void KeepLarger(std::span<const double> errors, double row, double* largest, double* rows);

}  // namespace dumpdiff
