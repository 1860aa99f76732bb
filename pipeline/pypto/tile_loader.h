// From a listed dump to the two tensors that are compared, or the reason why there are none.
#pragma once

#include <optional>
#include <string>

#include "formats/pypto/dump_file.h"
#include "pipeline/engine/row.h"
#include "pipeline/pypto/golden_matcher.h"

namespace dumpdiff {

// What a run is read from. Without goldens, `catalog` and `matcher` are null.
struct RunInputs {
  DumpListing listing;
  std::unique_ptr<GoldenCatalog> catalog;
  std::unique_ptr<GoldenMatcher> matcher;
};

// Why a tile is not compared.
enum class Obstacle : uint8_t { kNone, kDamaged, kNoGolden, kUnusableGolden, kUnsupportedType, kNotComparable };

struct LoadedTile {
  std::optional<DumpFile> dump;  // if the header is sound
  Match match;
  // The elements that mean something, in row-major order, and their place in the raw tensor.
  std::optional<Tensor> tested;
  Box box;
  std::optional<Tensor> golden;  // of the same shape
  int64_t golden_left_over = 0;  // elements of the golden that the dump does not reach
  Obstacle obstacle = Obstacle::kNone;
  std::string reason;
  uint64_t bytes_read = 0;
};

// Only the device's side.
LoadedTile LoadDump(const RunInputs& inputs, size_t item, const IoPolicy& policy);
LoadedTile LoadTileAndGolden(const RunInputs& inputs, size_t item, const IoPolicy& policy);

}  // namespace dumpdiff
