#include "pipeline/trace/write_history.h"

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

WriteHistory::Values WriteHistory::ValuesOf(const TileRecord& tile) {
  return {tile.address, tile.fingerprint.finite, tile.fingerprint.min, tile.fingerprint.max};
}

void WriteHistory::Write(size_t item) {
  const TileRecord& tile = records_[item];
  const auto identity = std::tuple(tile.address, tile.raw_magic, tile.layout, tile.box.extent.size());
  auto entry = tensors_.find(identity);
  if (entry == tensors_.end()) {
    entry = tensors_.emplace(identity, Written{LatestWrites(tile.output->raw_shape, tile.box.extent), &tile}).first;
  }
  Written& written = entry->second;
  written.writes.Write(item, tile.box);
  written.last = &tile;
  last_at_address_[tile.address] = last_of_magic_[tile.raw_magic] = &written;
  if (tile.fingerprint.finite >= 0) last_with_values_[ValuesOf(tile)] = item;
}

std::vector<Piece> WriteHistory::Within(const Written& written, const Box& box) {
  std::vector<Piece> pieces;
  for (const Piece* piece : written.writes.Overlapping(box))
    pieces.push_back({piece->item, Intersection(piece->box, box)});
  return pieces;
}

std::vector<Piece> WriteHistory::ProducersOf(const TileRecord& tile) const {
  const size_t rank = tile.box.extent.size();
  const auto own = tensors_.find({tile.address, tile.raw_magic, tile.layout, rank});
  if (own != tensors_.end()) return Within(own->second, tile.box);
  const auto same = last_with_values_.find(ValuesOf(tile));
  if (same != last_with_values_.end() && !records_[same->second].fingerprint.DiffersFrom(tile.fingerprint)) {
    return {{same->second, tile.box}};
  }
  const auto alias = last_at_address_.find(tile.address);
  if (alias == last_at_address_.end()) return {};
  const TileRecord& writer = *alias->second->last;
  const bool handed_over =
      writer.layout == tile.layout && writer.box.extent.size() == rank && writer.root_hash != tile.root_hash;
  return handed_over ? Within(*alias->second, tile.box) : std::vector<Piece>();
}

std::vector<Piece> WriteHistory::ProducersOf(const Golden& operand) const {
  const auto found = last_of_magic_.find(operand.raw_magic);
  if (found == last_of_magic_.end()) return {};
  const std::optional<Box> box = BoxOf(operand, found->second->last->box.extent.size());
  return box ? Within(*found->second, *box) : std::vector<Piece>();
}

AbsentOperands::AbsentOperands(const GoldenCatalog& catalog, std::span<const TileRecord> of_device)
    : catalog_(catalog) {
  const std::vector<Golden>& operands = catalog.Operands();
  std::vector<bool> dumped(operands.size());
  for (const TileRecord& tile : of_device) {
    if (tile.golden != nullptr) dumped[tile.golden - operands.data()] = true;
  }
  for (const Golden& golden : operands) {
    if (dumped[&golden - operands.data()] || golden.IsEmpty()) continue;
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
  for (; first != catalog_.Operands().data(); --first) {
    const Golden& before = first[-1];
    const bool repeats = before.is_output && before.op_magic == output.op_magic;
    if (before.callop != output.callop || before.loops != output.loops || repeats) break;
  }
  const Goldens& absent = found->second;
  return {std::lower_bound(absent.begin(), absent.end(), first),
          std::lower_bound(absent.begin(), absent.end(), &output)};
}

}  // namespace dumpdiff
