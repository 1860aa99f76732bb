// Shapes, coordinates and boxes.
#pragma once

#include <absl/container/inlined_vector.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace dumpdiff {

// One number per axis: extents, coordinates or strides. A tile's way to its row copies dozens, so the usual ranks need
// no allocation.
using Shape = absl::InlinedVector<int64_t, 4>;

inline Shape ShapeOf(const std::vector<int64_t>& numbers) { return {numbers.begin(), numbers.end()}; }

inline constexpr size_t kMaxRank = 64;
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

// Nothing for a negative extent, or past kMaxRank or kMaxElements. Check every shape that comes from a file.
std::optional<int64_t> CheckedElementCount(const Shape& shape);

inline int64_t ElementCount(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Shape RowMajorStrides(const Shape& shape);
Shape CoordinatesOf(int64_t flat_index, const Shape& shape);
int64_t FlatIndexOf(const Shape& coordinates, const Shape& shape);

// "[16,64]"
std::string ShapeText(const Shape& shape);
// The same without a string. Returns the end.
char* WriteShape(const Shape& shape, char* to);
inline size_t MostCharactersOf(const Shape& shape) { return 2 + 21 * shape.size(); }

struct Box {
  Shape offset;
  Shape extent;

  static Box Whole(const Shape& shape) { return {Shape(shape.size(), 0), shape}; }
  bool Empty() const { return ElementCount(extent) == 0; }
  // NOLINTNEXTLINE(modernize-use-nullptr): it means the implied 0
  std::strong_ordering operator<=>(const Box&) const = default;
};

// These take boxes of equal rank.
bool Overlap(const Box& a, const Box& b);
bool Contains(const Box& outer, const Box& inner);
Box Intersection(const Box& a, const Box& b);

// Replaces `boxes` by disjoint boxes that cover what they covered outside `hole`.
void CutOut(const Box& hole, std::vector<Box>& boxes);

// Disjoint boxes that hold, in a row-major tensor of shape `to`, the elements of `box` in the same memory seen with
// shape `from`. The box lies inside `from`. Elements past the end of `to` are left out.
std::vector<Box> Reshaped(const Box& box, const Shape& from, const Shape& to);

// `box` as seen from `origin`.
Box RelativeTo(const Shape& origin, Box box);

}  // namespace dumpdiff
