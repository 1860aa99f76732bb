#pragma once

#include <memory>

#include "pipeline/engine/source.h"
#include "pipeline/sources/passes/pass_steps.h"

namespace dumpdiff {

// PyPTO's tolerance between passes, as rtol and atol, for every type.
inline constexpr double kPassTolerance = 1e-3;

// One row for each operation after each step.
std::unique_ptr<Source> MakePassesSource(PassRequest request);

}  // namespace dumpdiff
