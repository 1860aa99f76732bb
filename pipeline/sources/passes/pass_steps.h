// From the folders and pass names that the user gave to the pairs of phases to compare.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/sources/passes/saved_phases.h"

namespace dumpdiff {

struct PassRequest {
  std::vector<std::string> folders;    // one or two
  std::vector<std::string> passes;     // two, one from each folder, or none
  std::vector<std::string> functions;  // function paths; none selects all

  bool Selects(const Operation& operation) const;
};

struct SavedPhase {
  std::shared_ptr<const SavedPhases> saved;
  const Phase* phase;
};

struct PassStep {
  SavedPhase before;
  SavedPhase after;
};

struct PassSteps {
  std::vector<PassStep> steps;
  std::vector<std::string> folders;
  std::vector<std::string> warnings;
};

// Two named passes are one step, from the earlier to the later. Without names, one folder gives a step from each phase
// to the next, and two folders give a step for each pass that both have, from the first folder to the second.
Result<PassSteps> PlanPassSteps(const PassRequest& request);

}  // namespace dumpdiff
