#include "formats/tuning/tune_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

namespace dumpdiff {
namespace {

constexpr std::string_view kTuneMapOpening =
    "#include <map>\n#include <string>\n#include <vector>\n\nnamespace MNN { \n"
    "const std::map<std::string, std::map<std::string, std::vector<std::pair<std::vector<uint32_t>, "
    "std::vector<uint32_t>>>>> OpenCLTuneMap = {\n";

std::string CppString(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F) {
      literal += fmt::format("\\{:03o}", byte);  // a hexadecimal escape would swallow the digits after it
      continue;
    }
    const bool starts_trigraph = c == '?' && literal.back() == '?';
    if (c == '"' || c == '\\' || starts_trigraph) literal += '\\';
    literal += c;
  }
  literal += '"';
  return text.find('\0') == std::string_view::npos ? literal : fmt::format("std::string({}, {})", literal, text.size());
}

}  // namespace

std::string TuneMapHeader(const TuningCache& cache) {
  std::string header(kTuneMapOpening);
  for (const DeviceTunings& device : cache.devices) {
    header += "    {" + CppString(device.device) + ", {\n";
    for (const KernelTunings& kernel : device.kernels) {
      header += "        {" + CppString(kernel.kernel) + ", {\n";
      for (const TunedSize& size : kernel.sizes) {
        header += fmt::format("            {{{{ {} }}, {{ {} }}}},\n", fmt::join(size.problem, ", "),
                              fmt::join(size.setting, ", "));
      }
      header += "        }},\n";
    }
    header += "    }},\n";
  }
  return header += "};\n\n}\n";
}

}  // namespace dumpdiff
