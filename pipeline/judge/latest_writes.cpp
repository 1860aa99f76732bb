#include "pipeline/judge/latest_writes.h"

#include <algorithm>
#include <bit>

namespace dumpdiff {

// Walks the offsets in their order, and jumps over those that are out of reach on some axis.
template <typename Visit>
void LatestWrites::ForEachOverlapping(const SizeClass& sized, const Box& box, const Visit& visit) {
  const size_t rank = box.offset.size();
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
      if (Overlap(current->box, box)) visit(current);
      continue;
    }
    next = offset;
    if (offset[axis] > most(axis)) {
      if (axis == 0) return;
      ++next[axis - 1];
    }
    piece = jump(axis);
  }
}

void LatestWrites::Add(Piece piece) {
  const Shape& extent = piece.box.extent;
  std::string widths;
  for (const int64_t length : extent) widths += static_cast<char>(std::bit_width(static_cast<uint64_t>(length)));
  SizeClass& sized = classes_[widths];
  sized.largest.resize(extent.size());
  for (size_t axis = 0; axis < extent.size(); ++axis) sized.largest[axis] = std::max(sized.largest[axis], extent[axis]);
  sized.pieces.insert(sized.pieces.end(), std::move(piece));
}

void LatestWrites::Write(size_t item, const Box& box) {
  if (box.Empty()) return;
  std::vector<Piece> still_visible;
  for (auto& entry : classes_) {
    SizeClass& sized = entry.second;
    ForEachOverlapping(sized, box, [&](Pieces::const_iterator hidden) {
      std::vector<Box> parts = {hidden->box};
      CutOut(box, parts);
      for (Box& part : parts) still_visible.push_back({hidden->item, std::move(part)});
      sized.pieces.erase(hidden);
    });
  }
  for (Piece& piece : still_visible) Add(std::move(piece));
  Add({item, box});
}

std::vector<const Piece*> LatestWrites::Overlapping(const Box& box) const {
  std::vector<const Piece*> found;
  if (box.Empty()) return found;
  for (const auto& [widths, sized] : classes_)
    ForEachOverlapping(sized, box, [&](Pieces::const_iterator piece) { found.push_back(&*piece); });
  return found;
}

std::vector<Piece> LatestWrites::TakePieces() {
  std::vector<Piece> pieces;
  for (auto& [widths, sized] : classes_) {
    while (!sized.pieces.empty()) pieces.push_back(std::move(sized.pieces.extract(sized.pieces.begin()).value()));
  }
  if (classes_.size() > 1) std::sort(pieces.begin(), pieces.end(), ByOffset());
  classes_.clear();
  return pieces;
}

}  // namespace dumpdiff
