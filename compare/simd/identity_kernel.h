// Whether rows that lie apart have the same bytes on two sides.
#pragma once

#include <cstddef>

namespace dumpdiff {

struct SpacedRows {
  const std::byte* first;
  size_t pitch;  // in bytes
};

// As memcmp for each row. Without its branches, the loads of many rows wait for the memory at once.
bool HaveSameBytes(SpacedRows a, SpacedRows b, size_t rows, size_t bytes_in_row);

}  // namespace dumpdiff
