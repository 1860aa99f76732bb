// Reads MNN's OpenCL tuning cache, a FlatBuffer that does not say which of ten generations of its schema it follows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

// A problem size and the best setting that was found for it.
struct TunedSize {
  std::vector<uint32_t> problem;
  std::vector<uint32_t> setting;
};

struct KernelTunings {
  std::string kernel;
  std::vector<TunedSize> sizes;
};

struct DeviceTunings {
  std::string device;
  std::vector<KernelTunings> kernels;  // in order of first appearance
};

struct TuningCache {
  int generation = 0;  // 7 to 10, or 0 if there is no device to tell by
  std::vector<DeviceTunings> devices;
};

// With a `generation`, the layout is not guessed; it is still verified. `bytes` are aligned to 4 and under 2 GiB.
Result<TuningCache> ParseTuningCache(Bytes bytes, std::optional<int> generation = {});
Result<TuningCache> ReadTuningCache(const std::string& path, std::optional<int> generation = {});

}  // namespace dumpdiff
