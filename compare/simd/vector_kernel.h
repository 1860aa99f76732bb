// The Highway kernel, behind ordinary functions. The instruction set is chosen when the program runs.
#pragma once

#include <string>
#include <vector>

#include "compare/statistics.h"
#include "compare/tolerance.h"
#include "compare/twin_check.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Long rows that lie apart are quicker one by one than gathered into full blocks. The last digits of sums differ.
enum class Blocks : uint8_t { kFull, kRows };

// As MeasureScalar: the same counts and extremes, and sums within 1e-6 of their scale. On one thread.
Statistics MeasureVector(const TensorView& golden, const TensorView& tested, const ElementTest& test,
                         Blocks blocks = Blocks::kFull, TwinCheck* twin = nullptr);

// As DecodeElements.
void DecodeVector(ElementType type, const std::byte* elements, size_t count, double* values);

// "AVX2"
std::string SimdTargetInUse();

// The targets that are built in and that this processor runs, best first.
std::vector<std::string> SimdTargets();

// For tests and benchmarks, while no kernel runs. An empty name restores the automatic choice.
void ForceSimdTarget(const std::string& name);

}  // namespace dumpdiff
