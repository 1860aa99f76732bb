// Who wrote what a task reads, on one device, as its tasks are replayed.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pipeline/judge/latest_writes.h"
#include "pipeline/sources/pypto/tile_record.h"

namespace dumpdiff {

// Those with several raw magics.
using SharedAddresses = std::unordered_set<uint64_t>;
SharedAddresses SharedAddressesOf(std::span<const TileRecord> of_device);

class WriteHistory {
 public:
  WriteHistory(std::span<const TileRecord> records, const SharedAddresses& shared_addresses)
      : records_(records), shared_addresses_(shared_addresses) {}

  void Write(size_t item);

  // The last writes to the tile's memory, each cut to the tile and in the tile's layout.
  //
  // Each root function numbers its raw tensors itself, so what another execution wrote counts under any number. Within
  // one execution another number is another tensor, unless it has the same values.
  std::vector<Piece> ProducersOf(const TileRecord& tile) const;
  // The same for an operand that left no dump, and so has no address.
  std::vector<Piece> ProducersOf(const Golden& operand) const;

 private:
  // The writes to some memory, in the layout of the first.
  class Written {
   public:
    explicit Written(const TileRecord& first) : layout_(first.layout) {}

    void Write(size_t item, const TileRecord& tile);
    std::vector<Piece> Within(const Box& box, const RawLayout& layout) const;

   private:
    LatestWrites writes_;
    const RawLayout* layout_;
  };
  using Memory = std::tuple<uint64_t, const PyptoType*, int64_t>;  // its address, type and number of elements

  static Memory MemoryOf(const TileRecord& tile);

  std::span<const TileRecord> records_;
  std::map<std::pair<Memory, int32_t>, Written> tensors_;  // by memory and raw magic
  const SharedAddresses& shared_addresses_;
  std::map<Memory, Written> shared_memories_;
  std::unordered_map<int32_t, std::pair<const Written*, const RawLayout*>> last_of_magic_;
};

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
  using Goldens = std::vector<const Golden*>;  // in order of execution

  std::unordered_map<int32_t, Goldens> outputs_;  // by raw magic
  std::unordered_map<uint32_t, Goldens> inputs_;  // by call-op
  std::span<const Golden> operands_;
};

}  // namespace dumpdiff
