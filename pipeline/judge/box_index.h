#pragma once

#include <map>
#include <set>
#include <vector>

#include "pipeline/model/pair.h"

namespace dumpdiff {

// Numbered boxes, which are found by their place. They may overlap, and those of another rank are never found.
class BoxIndex {
 public:
  void Add(Piece piece);
  // One that has just this box, or null.
  const Piece* Find(const Box& box) const;
  // Whether `is_wanted` holds for one of those that overlap `box`. It is not shown any after that.
  template <typename Predicate>
  bool AnyOverlapping(const Box& box, const Predicate& is_wanted) const {
    for (const auto& [widths, sized] : classes_) {
      if (AnyOverlappingIn(sized, box, [&](Pieces::const_iterator piece) { return is_wanted(*piece); })) return true;
    }
    return false;
  }
  std::vector<const Piece*> Overlapping(const Box& box, size_t most = SIZE_MAX) const;
  std::vector<Piece> TakeOverlapping(const Box& box);
  // By offset.
  std::vector<Piece> TakeAll();

 private:
  struct ByOffset {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the library looks for this name
    bool operator()(const Piece& a, const Piece& b) const { return a.box.offset < b.box.offset; }
    bool operator()(const Piece& a, const Shape& b) const { return a.box.offset < b; }
  };
  using Pieces = std::multiset<Piece, ByOffset>;
  // Pieces of about one size. Only few of them can begin close enough to a box to reach it, and yet miss it.
  struct SizeClass {
    Shape largest;
    Pieces pieces;
  };

  // Walks the offsets in their order, and jumps over those that are out of reach on some axis. `is_wanted` may erase
  // the piece that it is shown.
  template <typename Predicate>
  static bool AnyOverlappingIn(const SizeClass& sized, const Box& box, const Predicate& is_wanted) {
    const size_t rank = box.offset.size();
    if (rank != sized.largest.size() || box.Empty()) return false;
    const auto least = [&](size_t axis) { return box.offset[axis] - sized.largest[axis] + 1; };
    const auto most = [&](size_t axis) { return box.offset[axis] + box.extent[axis] - 1; };
    Shape next(rank);
    const auto jump = [&](size_t first_reset) {
      for (size_t axis = first_reset; axis < rank; ++axis) next[axis] = least(axis);
      return sized.pieces.lower_bound(next);
    };
    for (auto piece = jump(0); piece != sized.pieces.end();) {
      const Shape& offset = piece->box.offset;
      size_t axis = 0;
      while (axis < rank && offset[axis] >= least(axis) && offset[axis] <= most(axis)) ++axis;
      if (axis == rank) {
        const auto current = piece++;
        if (Overlap(current->box, box) && is_wanted(current)) return true;
        continue;
      }
      next = offset;
      if (offset[axis] > most(axis)) {
        if (axis == 0) break;
        ++next[axis - 1];
      }
      piece = jump(axis);
    }
    return false;
  }

  std::map<std::string, SizeClass> classes_;  // by the bit width of each extent
};

}  // namespace dumpdiff
