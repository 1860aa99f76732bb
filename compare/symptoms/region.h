// A part of a tensor, as NumPy would index it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/core/tensor_view.h"

namespace dumpdiff {

// `end` is one past the last index.
struct AxisRange {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t step = 1;

  int64_t Count() const { return (end - begin + step - 1) / step; }
  int64_t operator[](int64_t place) const { return begin + place * step; }
  // The indices at the places from `first` up to `last`, which is excluded.
  AxisRange Part(int64_t first, int64_t last) const {
    return {(*this)[first], (*this)[last - 1] + 1, last - first > 1 ? step : 1};
  }
  bool operator==(const AxisRange&) const = default;
};

using Patch = std::vector<AxisRange>;  // one range for each axis
using Region = std::vector<Patch>;

inline constexpr size_t kMostPatches = 4;

Patch PatchOf(const Box& box);
Shape CornerOf(const Patch& patch);
int64_t VolumeOf(const Patch& patch);
int64_t VolumeOf(const Region& region);
bool Holds(const Region& region, const Shape& coordinates);
TensorView ViewOf(const TensorView& view, const Patch& patch);
// The least patch that holds the region, which is not empty.
Patch BoundsOf(const Region& region);

// Joins the patches that are one but for a few elements, and then, while there are more than `most`, those whose
// joining takes in the fewest others.
Region Joined(Region patches, size_t most);

// "[0:32, 32:64] + [32:64, 0:32]"; empty for an empty region.
std::string IndexText(const Region& region, const Shape& shape);

}  // namespace dumpdiff
