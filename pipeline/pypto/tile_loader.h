// From a listed dump to the two tensors that are compared, or the reason why there are none.
#pragma once

#include <optional>
#include <string>

#include "formats/pypto/dump_file.h"
#include "formats/pypto/task_graph.h"
#include "pipeline/engine/row.h"
#include "pipeline/pypto/golden_matcher.h"

namespace dumpdiff {

// What a run is read from. Without goldens, `catalog` and `matcher` are null.
struct RunInputs {
  DumpListing listing;
  std::unique_ptr<GoldenCatalog> catalog;
  std::unique_ptr<GoldenMatcher> matcher;
  std::unique_ptr<OptionalInput<Program>> program = std::make_unique<OptionalInput<Program>>();
  std::unique_ptr<OptionalInput<TaskGraph>> task_graph = std::make_unique<OptionalInput<TaskGraph>>();
};

inline constexpr std::string_view kUntouchedReason = "untouched operand: only the other half of the mix kernel uses it";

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
  bool exempt = false;  // whether there is nothing in it to judge
  std::string reason;
  uint64_t bytes_read = 0;
};

// Only the device's side.
LoadedTile LoadDump(const RunInputs& inputs, size_t item, const IoPolicy& policy);
// With its own golden, or with another `instead`.
LoadedTile LoadTileAndGolden(const RunInputs& inputs, size_t item, const IoPolicy& policy,
                             const Golden* instead = nullptr);

}  // namespace dumpdiff
