#include "pipeline/sources/pypto/absent_operands.h"

#include <algorithm>

namespace dumpdiff {

std::optional<Box> BoxOfOperand(const Golden& golden) {
  const Box box{{golden.offset.begin(), golden.offset.end()}, golden.ValidShape()};
  const auto is_sound = [](int64_t at) { return at >= 0 && at <= kMaxElements; };
  if (box.offset.size() != box.extent.size() || !CheckedElementCount(box.extent)) return std::nullopt;
  return std::all_of(box.offset.begin(), box.offset.end(), is_sound) ? std::optional(box) : std::nullopt;
}

AbsentOperands::AbsentOperands(std::span<const Golden> operands, std::span<const TileRecord> of_device)
    : operands_(operands) {
  std::vector<bool> dumped(operands.size());
  for (const TileRecord& tile : of_device) {
    if (tile.golden != nullptr) dumped[tile.golden - operands.data()] = true;
  }
  for (const Golden& golden : operands) {
    if (dumped[&golden - operands.data()] || golden.IsEmpty() || golden.tie != GoldenTie::kPlaced) continue;
    golden.is_output ? AddOutput(golden) : inputs_[golden.callop].push_back(&golden);
  }
  for (std::vector<int64_t>& turns : turns_) std::sort(turns.begin(), turns.end());
}

void AbsentOperands::AddOutput(const Golden& golden) {
  const std::optional<Box> box = BoxOfOperand(golden);
  if (!box) return;
  BoxIndex& places = places_[golden.raw_magic];
  if (const Piece* known = places.Find(*box)) return turns_[known->item].push_back(golden.number);
  places.Add({turns_.size(), *box});
  turns_.push_back({golden.number});
}

bool AbsentOperands::HasLaterWriter(const TileRecord& input, const std::vector<Piece>& producers,
                                    std::span<const TileRecord> records) const {
  const auto places = places_.find(input.raw_magic);
  if (places == places_.end() || input.golden == nullptr) return false;
  BoxIndex produced;
  for (const Piece& piece : producers) produced.Add(piece);
  return places->second.AnyOverlapping(input.box, [&](const Piece& place) {
    const std::vector<int64_t>& turns = turns_[place.item];
    const auto after_input = std::lower_bound(turns.begin(), turns.end(), input.golden->number);
    if (after_input == turns.begin()) return false;
    const Box read = Intersection(place.box, input.box);
    return !produced.AnyOverlapping(read, [&](const Piece& piece) {
      const Golden* golden = records[piece.item].golden;
      return (golden == nullptr || golden->number >= after_input[-1]) && Contains(piece.box, read);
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
