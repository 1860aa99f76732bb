#include "pipeline/sources/pypto/write_history.h"

#include <algorithm>

namespace dumpdiff {
namespace {

std::optional<Box> BoxOf(const Golden& golden, size_t rank) {
  const Box box{{golden.offset.begin(), golden.offset.end()}, golden.ValidShape()};
  const auto is_sound = [](int64_t at) { return at >= 0 && at <= kMaxElements; };
  if (box.offset.size() != rank || box.extent.size() != rank || !CheckedElementCount(box.extent)) return std::nullopt;
  return std::all_of(box.offset.begin(), box.offset.end(), is_sound) ? std::optional(box) : std::nullopt;
}

bool RunsEarlier(const Golden* a, const Golden* b) { return a->number < b->number; }

}  // namespace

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

std::vector<Piece> WriteHistory::ProducersOf(const Golden& operand) const {
  const auto found = last_of_magic_.find(operand.raw_magic);
  if (found == last_of_magic_.end()) return {};
  const auto [written, layout] = found->second;
  const std::optional<Box> box = BoxOf(operand, layout->shape.size());
  return box ? written->Within(Intersection(*box, Box::Whole(layout->shape)), *layout) : std::vector<Piece>();
}

AbsentOperands::AbsentOperands(std::span<const Golden> operands, std::span<const TileRecord> of_device)
    : operands_(operands) {
  std::vector<bool> dumped(operands.size());
  for (const TileRecord& tile : of_device) {
    if (tile.golden != nullptr) dumped[tile.golden - operands.data()] = true;
  }
  for (const Golden& golden : operands) {
    if (dumped[&golden - operands.data()] || golden.IsEmpty() || golden.tie != GoldenTie::kPlaced) continue;
    (golden.is_output ? outputs_[golden.raw_magic] : inputs_[golden.callop]).push_back(&golden);
  }
  for (auto& [magic, goldens] : outputs_) std::sort(goldens.begin(), goldens.end(), RunsEarlier);
}

bool AbsentOperands::HasLaterWriter(const TileRecord& input, const std::vector<Piece>& producers,
                                    std::span<const TileRecord> records) const {
  constexpr ptrdiff_t kMostLookedBack = 4096;
  const auto found = outputs_.find(input.raw_magic);
  if (found == outputs_.end() || input.golden == nullptr) return false;
  const auto end = std::lower_bound(found->second.begin(), found->second.end(), input.golden, RunsEarlier);
  return std::any_of(end - std::min(end - found->second.begin(), kMostLookedBack), end, [&](const Golden* absent) {
    const std::optional<Box> box = BoxOf(*absent, input.box.extent.size());
    if (!box || !Overlap(*box, input.box)) return false;
    return std::none_of(producers.begin(), producers.end(), [&](const Piece& piece) {
      const Golden* golden = records[piece.item].golden;
      return (golden == nullptr || golden->number >= absent->number) &&
             Contains(piece.box, Intersection(*box, input.box));
    });
  });
}

std::vector<const Golden*> AbsentOperands::InputsBefore(const Golden& output) const {
  const auto found = inputs_.find(output.callop);
  if (found == inputs_.end()) return {};
  // The rows of one execution of a call are adjacent, and a second copy to the same place belongs to the one before.
  const Golden* first = &output;
  for (; first != operands_.data(); --first) {
    const Golden& before = first[-1];
    const bool repeats = before.is_output && before.op_magic == output.op_magic;
    if (before.callop != output.callop || before.loops != output.loops || repeats) break;
  }
  const Goldens& absent = found->second;
  return {std::lower_bound(absent.begin(), absent.end(), first),
          std::lower_bound(absent.begin(), absent.end(), &output)};
}

}  // namespace dumpdiff
