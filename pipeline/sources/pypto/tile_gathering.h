// Sorts a run's output tiles by the tensor that each is part of, and adds up what was measured of them.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "pipeline/sources/pypto/merged_tensors.h"

namespace dumpdiff {

struct GatheredTensor {
  MergedTensor tensor;
  std::vector<size_t> compared_ahead;  // sorted
  PieceSum sum;
  bool offsets_differ = false;
  bool has_whole_tile = false;
};

// Device, address, type code, raw shape and raw magic.
using TensorIdentity = std::tuple<std::optional<int64_t>, uint64_t, int, Shape, int32_t>;
using GatheredTensors = std::map<TensorIdentity, std::unique_ptr<GatheredTensor>>;

// Sums must be taken in one order, whichever thread is first. So the thread that completes a block of items adds up
// that block, and only the blocks are left to the stage that runs in order.
class TileGathering {
 public:
  TileGathering(const DumpListing& listing, const std::vector<TileRecord>& records, size_t most_offenders);

  // These two on any thread. `ahead` is the tile against the raw tensor's last golden, or null.
  void Offer(size_t item, const DumpHeader& header, std::unique_ptr<PieceSum> ahead);
  // For each item, once it has its record and was offered, if it is to be.
  void NoteComplete(size_t item);
  // For each item, in order.
  void Collect(size_t item);
  GatheredTensors Take() { return std::move(tensors_); }

 private:
  struct OfferedTile {
    DumpHeader header;
    std::unique_ptr<PieceSum> ahead;
  };
  struct Block {
    std::atomic<size_t> complete = 0;
    GatheredTensors tensors;
  };

  size_t EndOfBlock(size_t block) const;
  void AddTile(size_t item, const OfferedTile& tile, GatheredTensors& tensors) const;

  const DumpListing& listing_;
  const std::vector<TileRecord>& records_;
  size_t most_offenders_;
  std::vector<std::unique_ptr<OfferedTile>> offered_;  // by item, until its block is complete
  std::vector<Block> blocks_;
  GatheredTensors tensors_;
};

}  // namespace dumpdiff
