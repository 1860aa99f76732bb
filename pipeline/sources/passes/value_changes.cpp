#include "pipeline/sources/passes/value_changes.h"

namespace dumpdiff {

ValueChange ChangeIn(const Judgement& judgement) {
  if (!judgement.compared) return judgement.exempt ? ValueChange::kExempt : ValueChange::kNotCompared;
  // Equal infinities fail PyPTO's rule, but the pass did not change them.
  if (judgement.figures->max_abs == 0 && judgement.figures->UnsharedNonFinite() == 0) return ValueChange::kNone;
  return judgement.verdict == Verdict::kFail ? ValueChange::kBeyondTolerance : ValueChange::kWithinTolerance;
}

std::optional<bool> ChangeSurvives(const PassStep& step, const std::set<size_t>& parts, const FlowContext& context) {
  const SavedPhases& saved = *step.after.saved;
  const Phase& last = saved.phases.back();
  if (step.after.phase == &last) return true;
  if (step.before.saved != step.after.saved) return std::nullopt;
  const PhasePairing pairing({step.before, {step.after.saved, &last}});
  bool is_certain = true;
  for (const auto& [name, number] : step.after.phase->part_numbers) {
    if (!parts.contains(number)) continue;
    const auto part = last.part_numbers.find(name);
    is_certain &= part != last.part_numbers.end() && !saved.GaveUpOn(last, name);
    if (part == last.part_numbers.end()) continue;
    for (const size_t operation : last.parts[part->second]) {
      const ValueChange change =
          ChangeIn(context.judge.Decide(pairing.PairOf(operation, pairing.Find(operation), context.io)).judgement);
      if (change == ValueChange::kBeyondTolerance && !pairing.LinkOf(operation).inferred) return true;
      const bool is_result = last.operations[operation].readers.empty();
      is_certain &= change != ValueChange::kBeyondTolerance && !(is_result && change == ValueChange::kNotCompared);
    }
  }
  return is_certain ? std::optional(false) : std::nullopt;
}

}  // namespace dumpdiff
