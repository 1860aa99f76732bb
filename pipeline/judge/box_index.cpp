#include "pipeline/judge/box_index.h"

#include <algorithm>
#include <bit>

namespace dumpdiff {
namespace {

std::string BitWidthsOf(const Shape& extent) {
  std::string widths;
  for (const int64_t length : extent) widths += static_cast<char>(std::bit_width(static_cast<uint64_t>(length)));
  return widths;
}

}  // namespace

void BoxIndex::Add(Piece piece) {
  const Shape& extent = piece.box.extent;
  SizeClass& sized = classes_[BitWidthsOf(extent)];
  sized.largest.resize(extent.size());
  for (size_t axis = 0; axis < extent.size(); ++axis) sized.largest[axis] = std::max(sized.largest[axis], extent[axis]);
  sized.pieces.insert(sized.pieces.end(), std::move(piece));
}

const Piece* BoxIndex::Find(const Box& box) const {
  const auto sized = classes_.find(BitWidthsOf(box.extent));
  if (sized == classes_.end()) return nullptr;
  const Pieces& pieces = sized->second.pieces;
  for (auto each = pieces.lower_bound(box.offset); each != pieces.end() && each->box.offset == box.offset; ++each) {
    if (each->box.extent == box.extent) return &*each;
  }
  return nullptr;
}

std::vector<const Piece*> BoxIndex::Overlapping(const Box& box, size_t most) const {
  std::vector<const Piece*> found;
  AnyOverlapping(box, [&](const Piece& piece) {
    found.push_back(&piece);
    return found.size() == most;
  });
  return found;
}

std::vector<Piece> BoxIndex::TakeOverlapping(const Box& box) {
  std::vector<Piece> taken;
  for (auto& entry : classes_) {
    SizeClass& sized = entry.second;
    AnyOverlappingIn(sized, box, [&](Pieces::const_iterator piece) {
      taken.push_back(std::move(sized.pieces.extract(piece).value()));
      return false;
    });
  }
  return taken;
}

std::vector<Piece> BoxIndex::TakeAll() {
  std::vector<Piece> pieces;
  for (auto& [widths, sized] : classes_) {
    while (!sized.pieces.empty()) pieces.push_back(std::move(sized.pieces.extract(sized.pieces.begin()).value()));
  }
  if (classes_.size() > 1) std::sort(pieces.begin(), pieces.end(), ByOffset());
  classes_.clear();
  return pieces;
}

}  // namespace dumpdiff
