#include "pipeline/judge/latest_writes.h"

#include <algorithm>

namespace dumpdiff {

LatestWrites::LatestWrites(const Shape& raw_shape, const Shape& typical) {
  const auto tiles_along = [&](size_t axis) { return raw_shape[axis] / std::max<int64_t>(typical[axis], 1); };
  for (size_t axis = 1; axis < raw_shape.size(); ++axis) {
    if (tiles_along(axis) > tiles_along(axis_)) axis_ = axis;
  }
}

auto LatestWrites::Near(const Box& box) const -> std::pair<Pieces::const_iterator, Pieces::const_iterator> {
  if (pieces_.empty() || box.Empty()) return {pieces_.end(), pieces_.end()};
  return {pieces_.upper_bound(StartOf(box) - longest_), pieces_.lower_bound(StartOf(box) + LengthOf(box))};
}

void LatestWrites::Write(size_t item, const Box& box) {
  if (box.Empty()) return;
  std::vector<Piece> still_visible;
  for (auto [entry, end] = Near(box); entry != end;) {
    if (!Overlap(entry->second.box, box)) {
      ++entry;
      continue;
    }
    std::vector<Box> parts = {entry->second.box};
    CutOut(box, parts);
    for (Box& part : parts) still_visible.push_back({entry->second.item, std::move(part)});
    entry = pieces_.erase(entry);
  }
  for (Piece& piece : still_visible) pieces_.emplace(StartOf(piece.box), std::move(piece));
  pieces_.emplace(StartOf(box), Piece{item, box});
  longest_ = std::max(longest_, LengthOf(box));
}

std::vector<const Piece*> LatestWrites::Overlapping(const Box& box) const {
  std::vector<const Piece*> found;
  for (auto [entry, end] = Near(box); entry != end; ++entry) {
    if (Overlap(entry->second.box, box)) found.push_back(&entry->second);
  }
  return found;
}

std::vector<Piece> LatestWrites::TakePieces() {
  std::vector<Piece> pieces;
  pieces.reserve(pieces_.size());
  for (auto& [start, piece] : pieces_) pieces.push_back(std::move(piece));
  pieces_.clear();
  return pieces;
}

}  // namespace dumpdiff
