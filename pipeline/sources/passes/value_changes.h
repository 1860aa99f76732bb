// What a pass did to the values of operations.
#pragma once

#include <optional>
#include <set>

#include "pipeline/engine/source.h"
#include "pipeline/sources/passes/phase_pairing.h"

namespace dumpdiff {

enum class ValueChange : uint8_t { kExempt, kNotCompared, kNone, kWithinTolerance, kBeyondTolerance };

ValueChange ChangeIn(const Judgement& judgement);

// Whether the `parts` that `step` changed still differ in the run's last phase, and so on the device.
// Nothing if too little of them is there to tell.
std::optional<bool> ChangeSurvives(const PassStep& step, const std::set<size_t>& parts, const FlowContext& context);

}  // namespace dumpdiff
