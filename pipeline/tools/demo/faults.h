// The mistakes that a simulated kernel can make. Each is named after the symptom that it shows.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dumpdiff {

std::vector<std::string> FaultKinds();

// `tile` is a row-major matrix.
void ApplyFault(std::string_view kind, int64_t columns, std::vector<double>& tile);

}  // namespace dumpdiff
