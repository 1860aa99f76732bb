// A simulated run. A small tiled network is executed twice, exactly for the goldens and with a device's rounding for
// the dumps, so that a fault planted in one task spreads to the tasks that read its output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/tools/demo/run_writer.h"

namespace dumpdiff {

// Each step takes `rows` rows through the stages scale, matmul, gelu and add of every layer, `tile` columns a task.
struct DemoSize {
  std::string_view name;
  int64_t steps;
  int64_t rows;
  int64_t tile;
  int64_t columns;
  int64_t layers;
};

std::span<const DemoSize> DemoSizes();

// A fault of the scheduler: the task does not wait for the one that makes its input.
inline constexpr std::string_view kReadEarlyFault = "read_early";

struct PlantedFault {
  std::string kind;            // one of FaultKinds(), or kReadEarlyFault
  std::string stage;           // "matmul0", or "*"
  std::vector<int64_t> steps;  // none means all
  std::vector<int64_t> tiles;
};

// KIND:STAGE[:STEPS[:TILES]], with comma-separated numbers.
Result<PlantedFault> ParsePlantedFault(std::string_view text);

struct DemoOptions {
  DemoSize size = DemoSizes().front();
  RunOptions run;
  std::vector<PlantedFault> faults;
  bool reuse_buffers = false;  // one block of each intermediate tensor serves every step
  // Outputs are dumped after their readers start, gelu's copies reshape, and add runs as the halves of mix kernels.
  bool quirks = false;
};

// Returns the number of dumps. Throws for a fault in an unknown stage.
int64_t WriteDemoRun(const std::string& folder, const DemoOptions& options);

std::vector<std::string> FaultKinds();

// `tile` is a row-major matrix.
void ApplyFault(std::string_view kind, int64_t columns, std::vector<double>& tile);

}  // namespace dumpdiff
