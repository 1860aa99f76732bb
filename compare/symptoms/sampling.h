// Reads some of a pair's elements.
#pragma once

#include <cmath>
#include <span>

#include "compare/symptoms/region.h"

namespace dumpdiff {

struct Probe {
  int64_t index;
  double golden;
  double tested;
  bool wrong = false;

  double Error() const { return tested - golden; }
};

// Reads at any index, and gives the pages of a large mapped file back as it goes.
class ElementReader {
 public:
  explicit ElementReader(const TensorView& view);
  double operator()(int64_t index) const;

 private:
  const TensorView* view_;
  size_t bytes_if_dense_;
  bool trims_;
  mutable int64_t last_ = 0;
  mutable int64_t jumps_ = 0;
};

// All elements of the region, or about `most` that lie on a grid in each patch, so that each sampled row and column has
// several. They are in order within a patch.
std::vector<Probe> SampleOf(const TensorView& golden, const TensorView& tested, const Region& region, int64_t most);

std::vector<Probe> ProbesAt(const TensorView& golden, const TensorView& tested, std::span<const int64_t> indices);

// NaN equals NaN here.
inline bool SameValue(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace dumpdiff
