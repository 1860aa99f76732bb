#include "pipeline/sources/pypto/write_history.h"

#include <algorithm>

#include "pipeline/sources/pypto/absent_operands.h"

namespace dumpdiff {

void WriteHistory::Written::Write(size_t item, const TileRecord& tile) {
  if (tile.layout == layout_) return writes_.Write(item, tile.box);
  for (const Box& part : Reshaped(tile.box, tile.layout->shape, layout_->shape)) writes_.Write(item, part);
}

std::vector<Piece> WriteHistory::Written::Within(const Box& box, const RawLayout& layout) const {
  std::vector<Piece> pieces;
  if (&layout == layout_) {
    for (const Piece* piece : writes_.Overlapping(box)) pieces.push_back({piece->item, Intersection(piece->box, box)});
    return pieces;
  }
  for (const Box& part : Reshaped(box, layout.shape, layout_->shape)) {
    for (const Piece& piece : Within(part, *layout_)) {
      for (Box& seen : Reshaped(piece.box, layout_->shape, layout.shape))
        pieces.push_back({piece.item, std::move(seen)});
    }
  }
  return pieces;
}

WriterGroup WriteHistory::Written::WritersOf(const Box& box, const RawLayout& layout) {
  WriterGroup group;
  for (const Box& part : &layout == layout_ ? std::vector{box} : Reshaped(box, layout.shape, layout_->shape))
    writes_.AddWritersOf(part, group);
  return group;
}

SharedAddresses SharedAddressesOf(std::span<const TileRecord> of_device) {
  SharedAddresses shared;
  std::unordered_map<uint64_t, int32_t> first_magics;
  for (const TileRecord& tile : of_device) {
    if (first_magics.try_emplace(tile.address, tile.raw_magic).first->second != tile.raw_magic)
      shared.insert(tile.address);
  }
  return shared;
}

WriteHistory::Memory WriteHistory::MemoryOf(const TileRecord& tile) {
  return {tile.address, tile.layout->type, ElementCount(tile.layout->shape)};
}

void WriteHistory::Write(size_t item) {
  const TileRecord& tile = records_[item];
  const Memory memory = MemoryOf(tile);
  Written& written = tensors_.try_emplace({memory, tile.raw_magic}, tile).first->second;
  written.Write(item, tile);
  last_of_magic_[tile.raw_magic] = {&written, tile.layout};
  if (shared_addresses_.contains(tile.address))
    shared_memories_.try_emplace(memory, tile).first->second.Write(item, tile);
}

std::vector<Piece> WriteHistory::ProducersOf(const TileRecord& tile) const {
  const Memory memory = MemoryOf(tile);
  const auto own = tensors_.find({memory, tile.raw_magic});
  const auto own_within = [&](const Box& box) {
    return own == tensors_.end() ? std::vector<Piece>() : own->second.Within(box, *tile.layout);
  };
  const auto shared = shared_memories_.find(memory);
  if (shared == shared_memories_.end()) return own_within(tile.box);
  std::vector<Piece> pieces;
  for (Piece& piece : shared->second.Within(tile.box, *tile.layout)) {
    const TileRecord& writer = records_[piece.item];
    const bool handed_over = writer.root_run != tile.root_run || writer.root_hash != tile.root_hash;
    const bool same_values = writer.fingerprint.finite > 0 && writer.fingerprint.finite == tile.fingerprint.finite &&
                             !writer.fingerprint.DiffersFrom(tile.fingerprint);
    if (writer.raw_magic == tile.raw_magic || handed_over || same_values) {
      pieces.push_back(std::move(piece));
    } else {
      std::ranges::move(own_within(piece.box), std::back_inserter(pieces));
    }
  }
  return pieces;
}

WriterGroup WriteHistory::WritersOf(const Golden& operand) {
  const auto found = last_of_magic_.find(operand.raw_magic);
  if (found == last_of_magic_.end()) return {};
  const auto [written, layout] = found->second;
  const std::optional<Box> box = BoxOfOperand(operand);
  if (!box || box->extent.size() != layout->shape.size()) return {};
  return written->WritersOf(Intersection(*box, Box::Whole(layout->shape)), *layout);
}

}  // namespace dumpdiff
