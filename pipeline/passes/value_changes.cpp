#include "pipeline/passes/value_changes.h"

#include "formats/pypto/data_types.h"

namespace dumpdiff {

ValueChange CompareOperation(const PhasePairing& pairing, size_t operation, const Judge& judge, Row& row) {
  const Operation& one = pairing.After().operations[operation];
  Counterpart counterpart = pairing.Find(operation);
  if (counterpart.before == nullptr) {
    if (const PyptoType* type = PyptoTypeByName(one.type_name)) row.dtype = type->Label();
    row.shape = one.valid.extent;
    row.Skip(std::move(counterpart.why_not));
    row.exempt = counterpart.exempt;
    return row.exempt ? ValueChange::kExempt : ValueChange::kNotCompared;
  }
  const Result<TensorPair> pair = pairing.Load(operation, counterpart, judge.Options().io);
  if (pair) judge.Compare(pair->golden, pair->tested, Subject{one.file, one.symbol, {one.opcode}, one.func_hash}, row);
  if (!pair) row.SetError(pair.error().message);
  if (!row.compared) return ValueChange::kNotCompared;
  if (row.verdict == Verdict::kFail) row.reason += fmt::format(", after {}", pairing.After().pass);
  // Equal infinities fail PyPTO's rule, but the pass did not change them.
  if (row.figures->max_abs == 0 && row.figures->UnsharedNonFinite() == 0) return ValueChange::kNone;
  return row.verdict == Verdict::kFail ? ValueChange::kBeyondTolerance : ValueChange::kWithinTolerance;
}

std::optional<bool> ChangeSurvives(const PassStep& step, const std::set<size_t>& parts, const Judge& judge) {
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
      Row row;
      const ValueChange change = CompareOperation(pairing, operation, judge, row);
      if (change == ValueChange::kBeyondTolerance && !pairing.LinkOf(operation).inferred) return true;
      const bool is_result = last.operations[operation].readers.empty();
      is_certain &= change != ValueChange::kBeyondTolerance && !(is_result && change == ValueChange::kNotCompared);
    }
  }
  return is_certain ? std::optional(false) : std::nullopt;
}

}  // namespace dumpdiff
