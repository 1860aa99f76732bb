// Counts the wrong elements of a patch along each of its axes.
#pragma once

#include "compare/symptoms/region.h"
#include "compare/symptoms/wrong_mask.h"

namespace dumpdiff {

// An axis longer than this is counted in buckets of several indices.
inline constexpr int64_t kMostBuckets = int64_t{1} << 14;

struct Projection {
  int64_t places = 0;  // of the patch along this axis
  int64_t bucket = 1;
  std::vector<int64_t> counts;

  int64_t PlaceOf(int64_t number) const { return std::min(number * bucket, places); }
};

// One for each axis, of which there is at least one.
std::vector<Projection> Project(const WrongMask& mask, const Shape& shape, const Patch& patch);

}  // namespace dumpdiff
