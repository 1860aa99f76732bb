#include "formats/core/shape.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace dumpdiff {

std::optional<int64_t> CheckedElementCount(const Shape& shape) {
  if (shape.size() > kMaxRank) return std::nullopt;
  int64_t without_zeros = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(without_zeros, std::max<int64_t>(extent, 1), &without_zeros) ||
        without_zeros > kMaxElements)
      return std::nullopt;
  }
  return ElementCount(shape);
}

Shape RowMajorStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape CoordinatesOf(int64_t flat_index, const Shape& shape) {
  Shape coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0 && flat_index > 0;) {
    coordinates[axis] = flat_index % shape[axis];
    flat_index /= shape[axis];
  }
  return coordinates;
}

int64_t FlatIndexOf(const Shape& coordinates, const Shape& shape) {
  int64_t flat_index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) flat_index = flat_index * shape[axis] + coordinates[axis];
  return flat_index;
}

char* WriteShape(const Shape& shape, char* to) {
  *to++ = '[';
  for (const int64_t extent : shape) {
    to = std::to_chars(to, to + 20, extent).ptr;
    *to++ = ',';
  }
  if (!shape.empty()) --to;
  *to++ = ']';
  return to;
}

std::string ShapeText(const Shape& shape) {
  absl::InlinedVector<char, 128> text(MostCharactersOf(shape));
  return {text.data(), WriteShape(shape, text.data())};
}

bool Overlap(const Box& a, const Box& b) {
  for (size_t axis = 0; axis < a.offset.size(); ++axis) {
    const int64_t end = std::min(a.offset[axis] + a.extent[axis], b.offset[axis] + b.extent[axis]);
    if (std::max(a.offset[axis], b.offset[axis]) >= end) return false;
  }
  return true;
}

bool Contains(const Box& outer, const Box& inner) {
  for (size_t axis = 0; axis < outer.offset.size(); ++axis) {
    if (inner.offset[axis] < outer.offset[axis]) return false;
    if (inner.offset[axis] + inner.extent[axis] > outer.offset[axis] + outer.extent[axis]) return false;
  }
  return true;
}

Box Intersection(const Box& a, const Box& b) {
  Box common = a;
  for (size_t axis = 0; axis < a.offset.size(); ++axis) {
    const int64_t end = std::min(a.offset[axis] + a.extent[axis], b.offset[axis] + b.extent[axis]);
    common.offset[axis] = std::max(a.offset[axis], b.offset[axis]);
    common.extent[axis] = std::max<int64_t>(end - common.offset[axis], 0);
  }
  return common;
}

void CutOut(const Box& hole, std::vector<Box>& boxes) {
  std::vector<Box> left;
  for (Box& box : boxes) {
    if (!Overlap(box, hole)) {
      left.push_back(std::move(box));
      continue;
    }
    // Peel off the slabs before and after the hole, one axis at a time.
    const Box common = Intersection(box, hole);
    for (size_t axis = 0; axis < box.offset.size(); ++axis) {
      const int64_t common_end = common.offset[axis] + common.extent[axis];
      const int64_t box_end = box.offset[axis] + box.extent[axis];
      for (const auto& [begin, end] : {std::pair(box.offset[axis], common.offset[axis]), {common_end, box_end}}) {
        if (begin == end) continue;
        Box& slab = left.emplace_back(box);
        slab.offset[axis] = begin;
        slab.extent[axis] = end - begin;
      }
      box.offset[axis] = common.offset[axis];
      box.extent[axis] = common.extent[axis];
    }
  }
  boxes = std::move(left);
}

std::vector<Box> Reshaped(const Box& box, const Shape& from, const Shape& to) {
  if (box.Empty() || from.empty() || to.empty()) return {};
  // A run is as much of the box as is adjacent in memory.
  size_t run_axis = from.size() - 1;
  while (run_axis > 0 && box.extent[run_axis] == from[run_axis]) --run_axis;
  const int64_t run = ElementCount({box.extent.begin() + run_axis, box.extent.end()});
  const Shape strides = RowMajorStrides(to);
  std::vector<Box> boxes;
  for (int64_t first = 0; first < ElementCount(box.extent); first += run) {
    int64_t at = FlatIndexOf(box.offset, from) + FlatIndexOf(CoordinatesOf(first, box.extent), from);
    for (const int64_t end = std::min(at + run, ElementCount(to)); at < end;) {
      size_t axis = 0;
      while (at % strides[axis] != 0 || strides[axis] > end - at) ++axis;
      Box part{CoordinatesOf(at, to), to};
      std::fill_n(part.extent.begin(), axis, 1);
      part.extent[axis] = std::min((end - at) / strides[axis], to[axis] - part.offset[axis]);
      at += ElementCount(part.extent);
      boxes.push_back(std::move(part));
    }
  }
  return boxes;
}

Box RelativeTo(const Shape& origin, Box box) {
  for (size_t axis = 0; axis < origin.size(); ++axis) box.offset[axis] -= origin[axis];
  return box;
}

}  // namespace dumpdiff
