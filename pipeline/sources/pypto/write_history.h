// Who wrote what a task reads, on one device, as its tasks are replayed.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pipeline/sources/pypto/grouped_writes.h"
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
  // Of an operand that left no dump, and so has no address.
  WriterGroup WritersOf(const Golden& operand);

 private:
  // The writes to some memory, in the layout of the first.
  class Written {
   public:
    explicit Written(const TileRecord& first) : layout_(first.layout) {}

    void Write(size_t item, const TileRecord& tile);
    std::vector<Piece> Within(const Box& box, const RawLayout& layout) const;
    WriterGroup WritersOf(const Box& box, const RawLayout& layout);

   private:
    GroupedWrites writes_;
    const RawLayout* layout_;
  };
  using Memory = std::tuple<uint64_t, const PyptoType*, int64_t>;  // its address, type and number of elements

  static Memory MemoryOf(const TileRecord& tile);

  std::span<const TileRecord> records_;
  std::map<std::pair<Memory, int32_t>, Written> tensors_;  // by memory and raw magic
  const SharedAddresses& shared_addresses_;
  std::map<Memory, Written> shared_memories_;
  std::unordered_map<int32_t, std::pair<Written*, const RawLayout*>> last_of_magic_;
};

}  // namespace dumpdiff
