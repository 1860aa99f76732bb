// Who wrote what a task reads, on one device, as the dumps are replayed in order of time.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "pipeline/pypto/latest_writes.h"
#include "pipeline/pypto/tile_record.h"

namespace dumpdiff {

class WriteHistory {
 public:
  explicit WriteHistory(std::span<const TileRecord> records) : records_(records) {}

  void Write(size_t item);

  // The last writes to the tile's place, each cut to the tile. Each root function numbers its raw tensors itself, so
  // a tensor that nobody wrote under its own number is also looked for at its address.
  std::vector<Piece> ProducersOf(const TileRecord& tile) const;
  // The same for an operand that left no dump, and so has no address.
  std::vector<Piece> ProducersOf(const Golden& operand) const;

 private:
  struct Written {
    LatestWrites writes;
    const TileRecord* last;
  };
  using Values = std::tuple<uint64_t, int64_t, float, float>;  // the address, and the exact part of a fingerprint

  static Values ValuesOf(const TileRecord& tile);
  static std::vector<Piece> Within(const Written& written, const Box& box);

  std::span<const TileRecord> records_;
  std::map<std::tuple<uint64_t, int32_t, uint64_t, size_t>, Written> tensors_;  // by address, magic, layout and rank
  std::unordered_map<uint64_t, const Written*> last_at_address_;
  std::unordered_map<int32_t, const Written*> last_of_magic_;
  std::map<Values, size_t> last_with_values_;
};

// The operands in the index that one device left no dump of.
class AbsentOperands {
 public:
  AbsentOperands(const GoldenCatalog& catalog, std::span<const TileRecord> of_device);

  // Whether one of them wrote into `input` after its `producers` did.
  bool HasLaterWriter(const TileRecord& input, const std::vector<Piece>& producers,
                      std::span<const TileRecord> records) const;
  // The inputs of the task that made `output`.
  std::vector<const Golden*> InputsBefore(const Golden& output) const;

 private:
  using Goldens = std::vector<const Golden*>;  // in order of execution

  std::unordered_map<int32_t, Goldens> outputs_;  // by raw magic
  std::unordered_map<uint32_t, Goldens> inputs_;  // by call-op
  const GoldenCatalog& catalog_;
};

}  // namespace dumpdiff
