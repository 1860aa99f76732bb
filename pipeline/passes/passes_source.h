#pragma once

#include <memory>
#include <vector>

#include "pipeline/engine/source.h"
#include "pipeline/passes/pass_findings.h"

namespace dumpdiff {

// PyPTO's tolerance between passes, as rtol and atol, for every type.
inline constexpr double kPassTolerance = 1e-3;

// One row for each operation after each step. `findings` is filled when the source finishes.
std::unique_ptr<Source> MakePassesSource(PassRequest request, std::vector<StepFindings>& findings);

}  // namespace dumpdiff
