#pragma once

#include "pipeline/model/pair.h"

namespace dumpdiff {

inline constexpr std::string_view kRoundingRuleName = "rounding";

// As the golden, what most executions hold in each element; as the tested side, what is furthest from that.
Result<TensorPair> MajorityAndDissent(std::span<const Execution> executions);

}  // namespace dumpdiff
