// From a listed dump to the two tensors that are compared, or the reason why there are none.
#pragma once

#include <optional>
#include <string>

#include "formats/pypto/dump_file.h"
#include "formats/pypto/task_graph.h"
#include "pipeline/model/pair.h"
#include "pipeline/sources/pypto/golden_matcher.h"

namespace dumpdiff {

// What a run is read from. Without goldens, `catalog` and `matcher` are null.
struct RunInputs {
  DumpListing listing;
  std::unique_ptr<GoldenCatalog> catalog;
  std::unique_ptr<GoldenMatcher> matcher;
  std::unique_ptr<OptionalInput<Program>> program = std::make_unique<OptionalInput<Program>>();
  std::unique_ptr<OptionalInput<TaskGraph>> task_graph = std::make_unique<OptionalInput<TaskGraph>>();
};

inline Obstacle UntouchedOperand() {
  return {ObstacleKind::kUntouched, "only the other half of the mix kernel uses it", true};
}

struct LoadedTile {
  std::optional<DumpFile> dump;  // if the header is sound
  Match match;
  // The elements that mean something, in row-major order, and their place in the raw tensor.
  std::optional<Tensor> tested;
  Box box;
  std::optional<Tensor> golden;       // of the same shape
  std::optional<Tensor> of_whole;     // its part of the raw tensor's golden, if it is to be compared with that at once
  std::optional<bool> goldens_agree;  // those two, bit for bit; unset if the comparison is to tell
  int64_t golden_left_over = 0;       // elements of the golden that the dump does not reach
  std::optional<Obstacle> obstacle;   // the first that was met
  uint64_t bytes_read = 0;
};

// Reads the dump, finds its golden, unless one is given `instead`, and decodes the elements that the golden says are
// valid.
LoadedTile LoadDump(const RunInputs& inputs, size_t item, const IoPolicy& policy, const Golden* instead = nullptr);
void LoadGolden(const RunInputs& inputs, const IoPolicy& policy, LoadedTile& tile);

struct TileToLoad {
  size_t item;
  size_t expected_size;  // of the dump; 0 if there is no guess
  LoadedTile* tile;
};

// Both for several new tiles, whose dumps are read together, and then their goldens.
void LoadTogether(const RunInputs& inputs, std::span<const TileToLoad> tiles, const IoPolicy& policy);

// The same for the same tile of another run.
std::string TileKey(std::optional<int64_t> device, const DumpHeader& header, Operand operand);

// A pair that lacks only its sides.
Pair PairOfTile(const RunInputs& inputs, size_t item, const LoadedTile& tile);

}  // namespace dumpdiff
