// What other tensors can say about a wrong one. They have as many elements as it has.
#pragma once

#include <optional>

#include "compare/symptoms/region.h"

namespace dumpdiff {

// Whether the wrong elements of `tested` hold the values that `other` has in the same places.
bool HoldsValuesOf(const TensorView& other, const TensorView& golden, const TensorView& tested, const Region& where);

struct Ties {
  int64_t differing = 0;
  int64_t tied = 0;
  int64_t last = 0;  // not among those, but in a last place, where a tie with a value that was left out cannot be seen
};

// For the indices of a sort or top-k, whose `values` have the same shape. Of many wrong indices, it counts a sample.
Ties TiesAmong(const TensorView& values, const TensorView& golden, const TensorView& tested);

}  // namespace dumpdiff
