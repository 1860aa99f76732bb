#include "pipeline/sources/passes/value_changes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

void CountOpcodes(const Phase& phase, const PassRequest& request, int64_t OpcodeCount::*side, StepFindings& findings) {
  std::set<std::tuple<int64_t, int64_t, int64_t, std::string_view, std::string_view>> seen;
  for (const Operation& one : phase.operations) {
    if (request.Selects(one) && seen.emplace(one.op_magic, one.call, one.func_magic, one.opcode, one.path).second) {
      ++(findings.opcodes[Printable(one.opcode)].*side);
    }
  }
}

int64_t CountLeftOut(const PassStep& step, const PassRequest& request) {
  const Phase& before = *step.before.phase;
  const Phase& after = *step.after.phase;
  int64_t left_out = 0;
  for (const auto& [name, number] : before.part_numbers) {
    const std::vector<size_t>& earlier = before.parts[number];
    if (earlier.empty() || !request.Selects(before.operations[earlier.front()])) continue;
    const auto later = after.part_numbers.find(name);
    if (later == after.part_numbers.end()) {
      left_out += std::ssize(earlier);
    } else if (step.after.saved->GaveUpOn(after, name)) {
      left_out += std::max<int64_t>(std::ssize(earlier) - std::ssize(after.parts[later->second]), 1);
    }
  }
  return left_out;
}

std::string SurvivalText(const StepFindings& step) {
  if (!step.survives) return fmt::format("it is not known whether the change survives to {}", step.last_phase);
  return *step.survives
             ? fmt::format("the change survives to the last pass, {}", step.last_phase)
             : fmt::format("the change does not survive: {} has the values of {} again", step.last_phase, step.before);
}

std::string OpcodeChangesText(const StepFindings& step, int64_t sign) {
  std::string text;
  for (const auto& [opcode, count] : step.OpcodeChanges(sign)) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", Grouped(count), opcode);
  }
  return text.empty() ? "none" : text;
}

std::string OperationText(const ChangedOperation& operation) {
  return fmt::format("{} {}{}{} ({})", operation.opcode, operation.op_magic, operation.loops.empty() ? "" : " at ",
                     operation.loops, operation.file);
}

const StepFindings* FirstStepWith(const std::vector<StepFindings>& steps,
                                  std::optional<ChangedOperation> StepFindings::*operation) {
  const auto found = std::find_if(steps.begin(), steps.end(), [&](const StepFindings& s) { return s.*operation; });
  return found == steps.end() ? nullptr : &*found;
}

}  // namespace

StepFindings StartFindings(const PassStep& step, const PassRequest& request) {
  const Phase& before = *step.before.phase;
  const Phase& after = *step.after.phase;
  StepFindings findings{Printable(before.name), Printable(after.name),
                        step.before.saved == step.after.saved && after.number - 1 > before.number};
  CountOpcodes(before, request, &OpcodeCount::before, findings);
  CountOpcodes(after, request, &OpcodeCount::after, findings);
  findings.left_out = CountLeftOut(step, request);
  return findings;
}

std::vector<std::string> FindingLines(const std::vector<StepFindings>& steps) {
  std::vector<std::string> lines;
  for (const StepFindings& step : steps) {
    lines.push_back(
        fmt::format("{} to {}: {} unchanged, {} within the tolerance, {} changed, {} not compared{}; coverage {}%",
                    step.before, step.after, Grouped(step.unchanged), Grouped(step.within_tolerance),
                    Grouped(step.changed), Grouped(step.not_compared),
                    step.left_out == 0 ? "" : fmt::format(", {} left out by PyPTO", Grouped(step.left_out)),
                    std::floor(100 * step.Coverage())));
    lines.push_back(
        fmt::format("  operations removed: {}; added: {}", OpcodeChangesText(step, -1), OpcodeChangesText(step, 1)));
  }
  if (const StepFindings* step = FirstStepWith(steps, &StepFindings::first_changed)) {
    lines.push_back(fmt::format("First change: {}, in {}", step->after, OperationText(*step->first_changed)));
    if (step->spans_unsaved_passes) lines.push_back(fmt::format("  or any other pass since {}", step->before));
    if (!step->source.empty()) lines.push_back("  the operation is from " + step->source.front());
    if (step->after != step->last_phase) lines.push_back("  " + SurvivalText(*step));
  } else if (const StepFindings* slight = FirstStepWith(steps, &StepFindings::first_within_tolerance)) {
    lines.push_back(fmt::format("No change beyond the tolerance. The first within it: {}, in {}", slight->after,
                                OperationText(*slight->first_within_tolerance)));
  } else if (std::any_of(steps.begin(), steps.end(), [](const StepFindings& one) { return one.unchanged > 0; })) {
    lines.emplace_back("No compared value changed");
  }
  return lines;
}

}  // namespace dumpdiff
