// What each pass did to the values and to the graph, counted and in words.
#pragma once

#include <string>
#include <vector>

#include "pipeline/model/findings.h"
#include "pipeline/sources/passes/pass_steps.h"

namespace dumpdiff {

// Has the names, the opcodes and what is left out; the counts of values are the caller's to fill.
StepFindings StartFindings(const PassStep& step, const PassRequest& request);

std::vector<std::string> FindingLines(const std::vector<StepFindings>& steps);

}  // namespace dumpdiff
