// What a pass did to the values of operations.
#pragma once

#include <optional>
#include <set>

#include "pipeline/engine/judge.h"
#include "pipeline/passes/phase_pairing.h"

namespace dumpdiff {

enum class ValueChange : uint8_t { kExempt, kNotCompared, kNone, kWithinTolerance, kBeyondTolerance };

// Compares one operation with its counterpart, and fills `row`.
ValueChange CompareOperation(const PhasePairing& pairing, size_t operation, const Judge& judge, Row& row);

// Whether the `parts` that `step` changed still differ in the run's last phase, and so on the device.
// Nothing if too little of them is there to tell.
std::optional<bool> ChangeSurvives(const PassStep& step, const std::set<size_t>& parts, const Judge& judge);

}  // namespace dumpdiff
