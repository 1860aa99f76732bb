// Finds the shape that the wrong elements make.
#pragma once

#include <optional>

#include "compare/symptoms/region.h"
#include "compare/symptoms/wrong_mask.h"

namespace dumpdiff {

enum class Filling : uint8_t {
  kEven,       // the fault is all over the region, though it may not show in every element
  kClumps,     // it has more parts than a few patches can follow
  kScattered,  // few elements, with no shape
};

// Stripes that are too many and too wide for patches with steps.
struct Bands {
  size_t axis;
  int64_t first;
  int64_t width;
  int64_t period;
};

struct Location {
  Region region;  // at most kMostPatches
  Filling filling = Filling::kEven;
  int64_t wrong = 0;
  int64_t outside = 0;  // of those
  std::optional<Bands> bands;
};

// The mask has a wrong element.
Location Locate(const WrongMask& mask, const Shape& shape);

// "in the last 16 of 80 columns, after the last full block of 32". `axes` has a letter of BNSDHT for each axis, if they
// are known.
std::string LocationWords(const Location& location, const Shape& shape, ElementType type, std::string_view axes);

// "rows", "columns", "elements" or "slices of axis 0"
std::string AxisWords(size_t axis, size_t rank);

}  // namespace dumpdiff
