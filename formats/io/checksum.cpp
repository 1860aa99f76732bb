#include "formats/io/checksum.h"

#include <zlib.h>

namespace dumpdiff {

uint32_t Checksum(std::string_view bytes, uint32_t before) {
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace dumpdiff
