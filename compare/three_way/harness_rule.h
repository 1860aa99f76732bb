// The three-way rule of the FlashAttention harness, with its names for the figures.
#pragma once

#include "compare/three_way/three_way.h"

namespace dumpdiff {

ThreeWayResult ApplyHarnessRule(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                                ElementType precision);

}  // namespace dumpdiff
