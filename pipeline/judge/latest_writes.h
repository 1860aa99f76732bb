#pragma once

#include <map>
#include <set>
#include <vector>

#include "pipeline/model/pair.h"

namespace dumpdiff {

// Who wrote each element of a raw tensor last. All boxes must have one rank.
class LatestWrites {
 public:
  // Later writes hide earlier ones.
  void Write(size_t item, const Box& box);
  // The disjoint pieces that overlap `box`, uncut.
  std::vector<const Piece*> Overlapping(const Box& box) const;
  // By offset.
  std::vector<Piece> TakePieces();

 private:
  struct ByOffset {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the library looks for this name
    bool operator()(const Piece& a, const Piece& b) const { return a.box.offset < b.box.offset; }
    bool operator()(const Piece& a, const Shape& b) const { return a.box.offset < b; }
  };
  using Pieces = std::set<Piece, ByOffset>;
  // Pieces of about one size. Only few of them can begin close enough to a box to reach it, and yet miss it.
  struct SizeClass {
    Shape largest;
    Pieces pieces;
  };

  template <typename Visit>
  static void ForEachOverlapping(const SizeClass& sized, const Box& box, const Visit& visit);
  void Add(Piece piece);

  std::map<std::string, SizeClass> classes_;  // by the bit width of each extent
};

}  // namespace dumpdiff
