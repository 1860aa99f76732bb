#include "pipeline/sources/pypto/tile_kin.h"

#include <cmath>

#include "compare/measure.h"

namespace dumpdiff {

std::vector<size_t> KinOfTile(const DumpListing& listing, std::span<const TileRecord> records, size_t item) {
  constexpr size_t kFurthest = 4096;
  constexpr size_t kEarlierIterations = 2;
  constexpr size_t kNearbyTiles = 3;  // on each side
  std::vector<size_t> kin = listing.OthersOfTask(item);
  const size_t group = listing.GroupOf(item);
  const auto is_alike = [&](size_t other) { return listing[other].parsed.operand == listing[item].parsed.operand; };
  size_t earlier = 0;
  size_t before = 0;
  for (size_t other = item;
       other > listing.GroupBegin(group) && item - other < kFurthest && earlier < kEarlierIterations;) {
    if (!is_alike(--other)) continue;
    const bool same_tile = records[other].box == records[item].box;
    if (same_tile || before < kNearbyTiles) kin.push_back(other);
    ++(same_tile ? earlier : before);
  }
  for (size_t other = item + 1, after = 0;
       other < listing.GroupEnd(group) && other - item < kFurthest && after < kNearbyTiles; ++other) {
    if (!is_alike(other)) continue;
    kin.push_back(other);
    ++after;
  }
  return kin;
}

InputErrors::InputErrors(const RunInputs& inputs, const IoPolicy& policy)
    : inputs_(inputs), policy_(policy), shares_(inputs.listing.Size()) {
  for (std::atomic<float>& share : shares_) share.store(-1, std::memory_order_relaxed);
}

float InputErrors::ShareOf(const Totals* totals) {
  if (totals == nullptr) return static_cast<float>(UnknownInheritedError());
  if (totals->max_abs == 0) return 0;
  return static_cast<float>(totals->max_abs / std::sqrt(totals->golden_squares / totals->FinitePairs()));
}

double InputErrors::Before(size_t output) const {
  std::optional<float> largest;
  for (const size_t item : inputs_.listing.OthersOfTask(output)) {
    if (inputs_.listing[item].parsed.operand.is_output) continue;
    float share = shares_[item];
    if (share < 0) {
      LoadedTile tile = LoadDump(inputs_, item, policy_);
      LoadGolden(inputs_, policy_, tile);
      const bool is_paired = tile.golden && tile.tested && tile.golden->view.shape == tile.tested->view.shape;
      const Statistics statistics = is_paired ? Measure(tile.golden->view, tile.tested->view, {}) : Statistics();
      share = ShareOf(is_paired ? &statistics : nullptr);
    }
    largest = std::max(largest.value_or(0), share);
  }
  return largest.value_or(UnknownInheritedError());
}

}  // namespace dumpdiff
