#pragma once

#include <map>
#include <vector>

#include "pipeline/model/pair.h"

namespace dumpdiff {

// Who wrote each element of a raw tensor last. All boxes must have one rank.
class LatestWrites {
 public:
  // Boxes are indexed along the axis that tiles like `typical` divide most finely.
  LatestWrites(const Shape& raw_shape, const Shape& typical);

  // Later writes hide earlier ones.
  void Write(size_t item, const Box& box);
  // The disjoint pieces that overlap `box`, uncut.
  std::vector<const Piece*> Overlapping(const Box& box) const;
  std::vector<Piece> TakePieces();

 private:
  using Pieces = std::multimap<int64_t, Piece>;

  int64_t StartOf(const Box& box) const { return box.offset.empty() ? 0 : box.offset[axis_]; }
  int64_t LengthOf(const Box& box) const { return box.extent.empty() ? 1 : box.extent[axis_]; }
  std::pair<Pieces::const_iterator, Pieces::const_iterator> Near(const Box& box) const;

  size_t axis_ = 0;
  int64_t longest_ = 0;
  Pieces pieces_;  // by where they start on the axis
};

}  // namespace dumpdiff
