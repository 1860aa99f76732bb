#include "pipeline/sources/pypto/grouped_writes.h"

#include <bit>

namespace dumpdiff {
namespace {

constexpr size_t kMostWritersListed = 16;

struct BoxCut {
  size_t axis = 0;
  bool is_of_block = false;  // the box is cut at powers of two wherever that parts its writers
};

// First the axes that keep the box from being a block, and of those the one with the most pieces in a row.
BoxCut CutOf(const Box& box, const std::vector<const Piece*>& some_pieces) {
  BoxCut best;
  std::pair<bool, double> best_rank;
  for (size_t axis = 0; axis < box.extent.size(); ++axis) {
    const int64_t length = box.extent[axis];
    double piece_lengths = 0;
    for (const Piece* piece : some_pieces)
      piece_lengths += static_cast<double>(std::min(piece->box.extent[axis], length));
    const double in_a_row = static_cast<double>(length) * static_cast<double>(some_pieces.size()) / piece_lengths;
    const bool is_aligned = std::has_single_bit(static_cast<uint64_t>(length)) && box.offset[axis] % length == 0;
    const std::pair rank(!is_aligned && in_a_row >= 2, in_a_row);
    if (length == 1 || rank <= best_rank) continue;
    best_rank = rank;
    best = {axis, !rank.first};
  }
  return best;
}

// They meet at the offset that has the most trailing zeros.
std::array<Box, 2> HalvesOf(const Box& box, size_t axis) {
  const auto first = static_cast<uint64_t>(box.offset[axis]);
  const uint64_t last = first + box.extent[axis] - 1;
  const uint64_t middle = last & ~(std::bit_floor(first ^ last) - 1);
  std::array halves = {box, box};
  halves[0].extent[axis] = static_cast<int64_t>(middle - first);
  halves[1].offset[axis] = static_cast<int64_t>(middle);
  halves[1].extent[axis] -= halves[0].extent[axis];
  return halves;
}

}  // namespace

void GroupedWrites::Write(size_t item, const Box& box) {
  writes_.Write(item, box);
  blocks_.TakeOverlapping(box);
}

void GroupedWrites::AddWritersOf(const Box& box, WriterGroup& group) {
  if (const Piece* block = blocks_.Find(box)) return group.parts.push_back(groups_[block->item]);
  const std::vector<const Piece*> pieces = writes_.Overlapping(box, kMostWritersListed + 1);
  if (pieces.size() <= kMostWritersListed) {
    for (const Piece* piece : pieces) group.writers.push_back(piece->item);
    return;
  }
  const BoxCut cut = CutOf(box, pieces);
  const auto of_block = cut.is_of_block ? std::make_shared<WriterGroup>() : nullptr;
  for (const Box& half : HalvesOf(box, cut.axis)) AddWritersOf(half, of_block ? *of_block : group);
  if (!of_block) return;
  blocks_.Add({groups_.size(), box});
  group.parts.push_back(groups_.emplace_back(of_block));
}

}  // namespace dumpdiff
