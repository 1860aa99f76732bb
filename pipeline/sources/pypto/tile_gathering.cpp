#include "pipeline/sources/pypto/tile_gathering.h"

#include <algorithm>

#include "formats/core/made_by.h"
#include "pipeline/judge/piece_sum.h"

namespace dumpdiff {
namespace {

constexpr size_t kItemsInBlock = 128;

void AddLaterTiles(const GatheredTensor& later, size_t most_offenders, GatheredTensor& gathered) {
  MergedTensor& tensor = gathered.tensor;
  tensor.items.insert(tensor.items.end(), later.tensor.items.begin(), later.tensor.items.end());
  tensor.is_running |= later.tensor.is_running;
  gathered.compared_ahead.insert(gathered.compared_ahead.end(), later.compared_ahead.begin(),
                                 later.compared_ahead.end());
  gathered.offsets_differ |= later.offsets_differ || later.tensor.header.offset != tensor.header.offset;
  gathered.has_whole_tile |= later.has_whole_tile;
  AddToSum(later.sum, most_offenders, gathered.sum);
}

}  // namespace

TileGathering::TileGathering(const DumpListing& listing, const std::vector<TileRecord>& records, size_t most_offenders)
    : listing_(listing),
      records_(records),
      most_offenders_(most_offenders),
      offered_(listing.Size()),
      blocks_(listing.Size() / kItemsInBlock + 1) {}

size_t TileGathering::EndOfBlock(size_t block) const { return std::min((block + 1) * kItemsInBlock, offered_.size()); }

void TileGathering::Offer(size_t item, const DumpHeader& header, std::unique_ptr<PieceSum> ahead) {
  offered_[item] = std::make_unique<OfferedTile>(MadeBy{[&] { return OfferedTile{header, std::move(ahead)}; }});
}

void TileGathering::NoteComplete(size_t item) {
  const size_t block = item / kItemsInBlock;
  const size_t first = block * kItemsInBlock;
  if (first + ++blocks_[block].complete < EndOfBlock(block)) return;
  for (size_t each = first; each < EndOfBlock(block); ++each) {
    if (const std::unique_ptr<OfferedTile> tile = std::move(offered_[each]))
      AddTile(each, *tile, blocks_[block].tensors);
  }
}

void TileGathering::AddTile(size_t item, const OfferedTile& tile, GatheredTensors& tensors) const {
  const DumpHeader& header = tile.header;
  const std::optional<int64_t> device = listing_.DeviceOf(item);
  std::unique_ptr<GatheredTensor>& gathered =
      tensors[{device, header.address, header.type->code, header.raw_shape, header.raw_magic}];
  if (!gathered)
    gathered = std::make_unique<GatheredTensor>(GatheredTensor{{device, header, listing_[item].parsed.operand}});
  gathered->tensor.items.push_back(item);
  gathered->offsets_differ |= header.offset != gathered->tensor.header.offset;
  gathered->has_whole_tile |= header.shape == header.raw_shape;
  gathered->tensor.is_running |= records_[item].IsRunning();
  if (!tile.ahead) return;
  gathered->compared_ahead.push_back(item);
  AddToSum(*tile.ahead, most_offenders_, gathered->sum);
}

void TileGathering::Collect(size_t item) {
  const size_t block = item / kItemsInBlock;
  if (item + 1 < EndOfBlock(block)) return;
  GatheredTensors& of_block = blocks_[block].tensors;
  tensors_.merge(of_block);  // which leaves those that are known already
  for (const auto& [identity, later] : of_block) AddLaterTiles(*later, most_offenders_, *tensors_[identity]);
  of_block.clear();
}

}  // namespace dumpdiff
