// What a pass did to the values of operations and to the graph.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "pipeline/engine/source.h"
#include "pipeline/model/dataflow.h"
#include "pipeline/model/findings.h"
#include "pipeline/sources/passes/pass_steps.h"
#include "pipeline/sources/passes/phase_pairing.h"

namespace dumpdiff {

enum class ValueChange : uint8_t { kExempt, kNotCompared, kNone, kWithinTolerance, kBeyondTolerance };

ValueChange ChangeIn(const Judgement& judgement);

// Whether the `parts` that `step` changed still differ in the run's last phase, and so on the device.
// Nothing if too little of them is there to tell.
std::optional<bool> ChangeSurvives(const PassStep& step, const std::set<size_t>& parts, const FlowContext& context);

// Appends a step for each operation whose values may have changed. `changes` and `items` are by operation.
void AddStepToDataflow(const PassStep& step, std::span<const ValueChange> changes, std::span<const size_t> items,
                       Dataflow& flow);

// Fills in the step's names, its opcodes and what is left out; the caller counts the values.
StepFindings StartFindings(const PassStep& step, const PassRequest& request);

std::vector<std::string> FindingLines(const std::vector<StepFindings>& steps);

}  // namespace dumpdiff
