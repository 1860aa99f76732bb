#pragma once

#include <cstdint>
#include <string_view>

namespace dumpdiff {

// CRC-32, which is several times faster than StableHash. To sum bytes in parts, pass the sum of the parts before.
uint32_t Checksum(std::string_view bytes, uint32_t before = 0);

}  // namespace dumpdiff
