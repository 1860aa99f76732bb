// Marks elements of a block, one bit each from the lowest on. The unused bits of the last word are cleared.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "compare/scalar_kernel.h"

namespace dumpdiff {

// The largest error that leaves an element unmarked, by the size of its golden value.
struct ErrorLimit {
  struct Line {
    double slope = 0;
    double base = 0;

    double At(double size) const { return slope * size + base; }
  };

  Line floor;                 // the limit is at least this,
  Line tolerated;             // and rises to this,
  double cap = 0;             // but not beyond this.
  Line ceiling{0, HUGE_VAL};  // It never passes this.

  double At(double size) const {
    return std::min(std::max(floor.At(size), std::min(tolerated.At(size), cap)), ceiling.At(size));
  }
};

// The scalar twin of MarkErrors. Non-finite values are wrong unless both sides have the same.
inline bool IsMarked(double golden, double tested, const ErrorLimit& limit) {
  const double error = std::abs(tested - golden);
  if (std::isfinite(error)) return error > limit.At(std::abs(golden));
  return golden != tested && !(std::isnan(golden) && std::isnan(tested));
}

void MarkErrors(std::span<const double> golden, std::span<const double> tested, const ErrorLimit& limit,
                uint64_t* marks);

// The same for a block that is not decoded yet. It also tells apart 64-bit integers that are the same double.
void MarkErrors(const PairBlock& block, const ErrorLimit& limit, uint64_t* marks);

// Marks the values within `distance` of `target`.
void MarkNear(std::span<const double> values, double target, double distance, uint64_t* marks);

}  // namespace dumpdiff
