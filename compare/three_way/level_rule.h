// Ascend's precision standard with two references: limits on the ratios of the tested errors to the benchmark's.
#pragma once

#include "compare/three_way/three_way.h"

namespace dumpdiff {

ThreeWayResult ApplyLevelRule(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                              ElementType precision, Level level);

}  // namespace dumpdiff
