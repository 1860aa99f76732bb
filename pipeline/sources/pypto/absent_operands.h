#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "pipeline/judge/box_index.h"
#include "pipeline/sources/pypto/tile_record.h"

namespace dumpdiff {

// Where the index puts an operand in its raw tensor; nothing if no tensor has such a place.
std::optional<Box> BoxOfOperand(const Golden& golden);

// The operands in the index that one device left no dump of.
class AbsentOperands {
 public:
  AbsentOperands(std::span<const Golden> operands, std::span<const TileRecord> of_device);

  // Whether one of them wrote into `input` after its `producers` did.
  bool HasLaterWriter(const TileRecord& input, const std::vector<Piece>& producers,
                      std::span<const TileRecord> records) const;
  bool HasInputs() const { return !inputs_.empty(); }
  // The inputs of the task that made `output`.
  std::vector<const Golden*> InputsBefore(const Golden& output) const;

 private:
  void AddOutput(const Golden& golden);

  std::unordered_map<int32_t, BoxIndex> places_;  // of the outputs, by raw magic; their items number `turns_`
  std::vector<std::vector<int64_t>> turns_;       // the sorted numbers of the index's rows that write to a place
  std::unordered_map<uint32_t, std::vector<const Golden*>> inputs_;  // by call-op
  std::span<const Golden> operands_;
};

}  // namespace dumpdiff
