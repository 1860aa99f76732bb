#include <fmt/core.h>

#include "formats/io/directory.h"
#include "formats/io/input_file.h"
#include "formats/io/output_file.h"
#include "formats/text/strings.h"
#include "formats/tuning/tune_map.h"
#include "pipeline/cli/command.h"
#include "pipeline/model/outcome.h"

namespace dumpdiff {
namespace {

struct TunemapRequest {
  std::string cache;
  std::string out = "OpenCLTuneMap.hpp";
  std::string generation;
};

std::string DescribeTunings(const TuningCache& cache) {
  if (cache.devices.empty()) return "the cache has no device";
  size_t entries = 0;
  for (const DeviceTunings& device : cache.devices) {
    for (const KernelTunings& kernel : device.kernels) entries += kernel.sizes.size();
  }
  return fmt::format("{} {} for {} {}, from a G{} cache", entries, entries == 1 ? "entry" : "entries",
                     cache.devices.size(), cache.devices.size() == 1 ? "device" : "devices", cache.generation);
}

int RunTunemap(const TunemapRequest& request) {
  std::optional<int> generation;
  if (!request.generation.empty()) generation = std::stoi(request.generation.substr(1));
  const TuningCache cache = OrRefuse(ReadTuningCache(request.cache, generation));
  // Renaming onto a device or a pipe would replace it.
  if (const auto start = ReadFileStart(Directory(), request.out, 0); !start && PathExists(request.out)) {
    Refuse("--out {}", start.error().message);
  }
  const std::string out = CanonicalPath(request.out);
  if (out == CanonicalPath(request.cache)) Refuse("{}: --out names the cache itself", request.out);
  ReplaceFile(out, TuneMapHeader(cache));
  fmt::print("Wrote {}: {}\n", Printable(request.out), DescribeTunings(cache));
  return kExitPassed;
}

Command TunemapCommand() {
  const auto request = std::make_shared<TunemapRequest>();
  return {"tunemap",
          "Convert MNN's OpenCL tuning cache to a C++ header",
          "dumpdiff tunemap mnn_cachefile.bin --out include/OpenCLTuneMap.hpp",
          {{"CACHE", &request->cache, "The tuning cache", "", true},
           {"--out", &request->out, "The header to write", "FILE"},
           {"--generation",
            &request->generation,
            "Read the cache as that of MNN 3.1.3, 3.2.0, 3.2.1 or 3.5.0 (default: told from its bytes)",
            "NAME",
            false,
            {"G7", "G8", "G9", "G10"}}},
          [request] { return RunTunemap(*request); }};
}

const CommandRegistration kTunemapCommand(85, TunemapCommand);

}  // namespace
}  // namespace dumpdiff
