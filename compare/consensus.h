// What several executions of the same work agree on. They have one type and shape.
#pragma once

#include <span>

#include "formats/core/tensor_view.h"

namespace dumpdiff {

enum class Pick : uint8_t {
  kMajority,  // the median; of two in the middle, that of the earlier execution
  kDissent,   // the value furthest from it
};

// Fills `window` with the picked elements from flat index `first` on.
void PickElements(std::span<const TensorView> executions, Pick pick, int64_t first, std::span<std::byte> window);

}  // namespace dumpdiff
