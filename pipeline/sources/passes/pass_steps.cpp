#include "pipeline/sources/passes/pass_steps.h"

#include <algorithm>

namespace dumpdiff {
namespace {

using SavedPointer = std::shared_ptr<const SavedPhases>;

Result<std::vector<PassStep>> NamedStep(const SavedPointer& first, const SavedPointer& second,
                                        const std::vector<std::string>& passes) {
  const Result<const Phase*> a = first->Find(passes[0]);
  if (!a) return Forward(a);
  const Result<const Phase*> b = second->Find(passes[1]);
  if (!b) return Forward(b);
  PassStep step{{first, *a}, {second, *b}};
  // Two builds may give one pass different numbers.
  const bool same_pass = first != second && (*a)->pass == (*b)->pass;
  if (!same_pass && std::pair((*b)->form, (*b)->number) < std::pair((*a)->form, (*a)->number)) {
    std::swap(step.before, step.after);
  }
  return std::vector{step};
}

Result<std::vector<PassStep>> StepsThrough(const SavedPointer& saved) {
  const std::vector<Phase>& phases = saved->phases;
  if (phases.size() < 2) return Fail("{} has only the phase {}, and two are needed", saved->folder, phases[0].name);
  std::vector<PassStep> steps;
  for (size_t i = 1; i < phases.size(); ++i) steps.push_back({{saved, &phases[i - 1]}, {saved, &phases[i]}});
  return steps;
}

Result<std::vector<PassStep>> StepsAcross(const SavedPointer& first, const SavedPointer& second) {
  std::vector<PassStep> steps;
  auto unused = first->phases.begin();
  for (const Phase& phase : second->phases) {
    const auto same =
        std::find_if(unused, first->phases.end(), [&](const Phase& one) { return one.pass == phase.pass; });
    if (same == first->phases.end()) continue;
    steps.push_back({{first, &*same}, {second, &phase}});
    unused = same + 1;
  }
  if (steps.empty()) return Fail("{} and {} have no pass in common; name two with --p", first->folder, second->folder);
  return steps;
}

Status CheckFunctionsExist(const PassRequest& request, const SavedPhases& saved) {
  for (const std::string& function : request.functions) {
    const auto has_it = [&](const Phase& phase) {
      return std::any_of(phase.operations.begin(), phase.operations.end(),
                         [&](const Operation& operation) { return operation.path == function; });
    };
    if (std::none_of(saved.phases.begin(), saved.phases.end(), has_it)) {
      return Fail("{} has no function path '{}'; one that it has is {}", saved.folder, function,
                  saved.phases.back().operations.front().path);
    }
  }
  return {};
}

}  // namespace

bool PassRequest::Selects(const Operation& operation) const {
  return functions.empty() || std::find(functions.begin(), functions.end(), operation.path) != functions.end();
}

Result<PassSteps> PlanPassSteps(const PassRequest& request) {
  if (request.folders.empty() || request.folders.size() > 2) return Fail("name one run or verify folder, or two");
  if (!request.passes.empty() && request.passes.size() != 2) return Fail("--p takes the names of two passes");
  PassSteps plan;
  std::vector<SavedPointer> saved;
  for (const std::string& folder : request.folders) {
    if (!saved.empty() && CanonicalPath(folder) == CanonicalPath(request.folders.front())) break;
    Result<SavedPointer> read = ReadSavedPhases(folder);
    if (!read) return Forward(read);
    plan.folders.push_back((*read)->folder);
    plan.warnings.insert(plan.warnings.end(), (*read)->warnings.begin(), (*read)->warnings.end());
    saved.push_back(std::move(*read));
  }
  if (Status known = CheckFunctionsExist(request, *saved.back()); !known) return Forward(known);
  Result<std::vector<PassStep>> steps = !request.passes.empty() ? NamedStep(saved.front(), saved.back(), request.passes)
                                        : saved.size() == 1     ? StepsThrough(saved.front())
                                                                : StepsAcross(saved.front(), saved.back());
  if (!steps) return Forward(steps);
  plan.steps = std::move(*steps);
  return plan;
}

}  // namespace dumpdiff
