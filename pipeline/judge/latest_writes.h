#pragma once

#include <vector>

#include "pipeline/judge/box_index.h"

namespace dumpdiff {

// Who wrote each element of a raw tensor last. All boxes must have one rank.
class LatestWrites {
 public:
  // Later writes hide earlier ones.
  void Write(size_t item, const Box& box);
  // The disjoint pieces that overlap `box`, uncut.
  std::vector<const Piece*> Overlapping(const Box& box, size_t most = SIZE_MAX) const {
    return pieces_.Overlapping(box, most);
  }
  // By offset.
  std::vector<Piece> TakePieces() { return pieces_.TakeAll(); }

 private:
  BoxIndex pieces_;
};

}  // namespace dumpdiff
