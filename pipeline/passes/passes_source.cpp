#include "pipeline/passes/passes_source.h"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "formats/pypto/data_types.h"
#include "formats/pypto/loops.h"
#include "formats/text/strings.h"
#include "pipeline/passes/pass_causes.h"
#include "pipeline/pypto/interpreter_warnings.h"
#include "pipeline/pypto/optional_input.h"

namespace dumpdiff {
namespace {

// Pass numbers shift between builds, and file names hold a time.
std::string OperationKey(const Phase& phase, const Operation& operation) {
  const auto text = [](int64_t magic) { return magic == kNoMagic ? "" : std::to_string(magic); };
  return fmt::format("{}|{}|{}|{}|{}|{}|{}", phase.pass, operation.path,
                     LoopsText(SortedByName(ParseLoops(operation.loops))), text(operation.call),
                     text(operation.op_magic), operation.opcode, operation.io_flag);
}

// An inferred pair rests on what a copy is expected to do. It may locate a change, but not be the only sign of one.
void DropUnconfirmedChanges(const PhasePairing& pairing, StepChanges& changes) {
  const std::vector<Operation>& operations = pairing.After().operations;
  std::set<size_t> confirmed_parts;
  for (const auto& [operation, row] : changes.rows) {
    if (!pairing.LinkOf(operation).inferred) confirmed_parts.insert(operations[operation].part);
  }
  std::erase_if(changes.rows, [&](const auto& changed) {
    const auto& [operation, row] = changed;
    if (confirmed_parts.contains(operations[operation].part)) return false;
    *row = {.item = row->item, .name = row->name, .dtype = row->dtype, .shape = row->shape, .key = row->key};
    row->Skip("no counterpart: the likely one differs, but nothing that is paired for certain does");
    changes.values[operation] = ValueChange::kNotCompared;
    return true;
  });
}

void CountChanges(const Phase& phase, const PassRequest& request, const StepChanges& changes, StepFindings& step) {
  for (size_t i = 0; i < phase.operations.size(); ++i) {
    const Operation& one = phase.operations[i];
    if (!request.Selects(one)) continue;
    const auto count = [&](int64_t& total, std::optional<ChangedOperation>& first) {
      if (total++ == 0) first = {Printable(one.opcode), one.op_magic, Printable(one.loops), Printable(one.file)};
    };
    const ValueChange change = changes.values[i];
    if (change == ValueChange::kExempt) ++step.exempt;
    if (change == ValueChange::kNotCompared) ++step.not_compared;
    if (change == ValueChange::kNone) ++step.unchanged;
    if (change == ValueChange::kWithinTolerance) count(step.within_tolerance, step.first_within_tolerance);
    if (change == ValueChange::kBeyondTolerance) count(step.changed, step.first_changed);
  }
}

// Why the step's rows do not vouch for it.
std::optional<std::string> TroubleWith(const PassStep& step, const PassRequest& request, const StepFindings& findings) {
  if (findings.Compared() == 0) {
    return fmt::format("{}: nothing could be compared from {} to {}", step.after.saved->folder, findings.before,
                       findings.after);
  }
  if (findings.Compared() > findings.unchanged || step.before.saved != step.after.saved) return std::nullopt;
  // A write that a pass dropped leaves no row to compare, but PyPTO's own check of the outputs sees it.
  const auto failure_in = [&](const Phase& phase) {
    const std::vector<InterpretedPart>& failures = step.after.saved->checks.failures;
    const auto found = std::ranges::find_if(failures, [&](const InterpretedPart& part) {
      return part.phase == phase.name && phase.name != kTensorGraphPhase && request.Selects({.path = part.path_name});
    });
    return found == failures.end() ? nullptr : &*found;
  };
  const InterpretedPart* failure = failure_in(*step.after.phase);
  if (failure == nullptr || failure_in(*step.before.phase) != nullptr) return std::nullopt;
  return fmt::format("{}: no paired operation changed, but PyPTO's own check of the outputs begins to fail in {}",
                     JoinPath(step.after.saved->folder, kInterpreterChecksFileName), PartText(*failure));
}

class PassesSource : public Source {
 public:
  PassesSource(PassRequest request, std::vector<StepFindings>& findings)
      : request_(std::move(request)), findings_(findings) {}

  std::string Name() const override { return "."; }

  Result<Plan> Prepare(const Judge& judge, RunSummary& summary) override {
    const StageClock::Scope parsing(judge.Clock(), Stage::kParseIndex);
    Result<PassSteps> plan = PlanPassSteps(request_);
    if (!plan) return Forward(plan);
    steps_ = std::move(plan->steps);
    if (steps_[0].before.phase == steps_[0].after.phase) {
      return Fail("--p names {} twice; name two passes, or two folders", steps_[0].after.phase->name);
    }
    summary.warnings = std::move(plan->warnings);
    for (const std::string& folder : plan->folders) summary.inputs.push_back({"goldens", folder});
    pairings_.resize(steps_.size());
    findings_.resize(steps_.size());
    changes_.resize(steps_.size());
    tbb::parallel_for(size_t{0}, steps_.size(), [&](size_t step) {
      pairings_[step].emplace(steps_[step]);
      changes_[step].values.resize(steps_[step].after.phase->operations.size(), ValueChange::kNotCompared);
      findings_[step] = StartFindings(steps_[step], request_);
    });
    double elements = 0;
    for (size_t step = 0; step < steps_.size(); ++step) {
      const std::vector<Operation>& operations = steps_[step].after.phase->operations;
      for (size_t i = 0; i < operations.size(); ++i) {
        if (!request_.Selects(operations[i])) continue;
        items_.push_back({step, i});
        elements += static_cast<double>(CheckedElementCount(operations[i].valid.extent).value_or(0));
      }
    }
    return Plan{items_.size(), static_cast<uint64_t>(2 * sizeof(float) * elements / (items_.size() + 1))};
  }

  // Rows that --only leaves out are compared too, since the others may inherit from them.
  uint64_t Compare(size_t number, const Judge& judge, std::vector<Row>& rows) override {
    const Item& item = items_[number];
    const PhasePairing& pairing = *pairings_[item.step];
    const Operation& operation = pairing.After().operations[item.operation];
    Row& row =
        rows.emplace_back(Row{.name = std::string(operation.file), .key = OperationKey(pairing.After(), operation)});
    changes_[item.step].values[item.operation] = CompareOperation(pairing, item.operation, judge, row);
    return row.compared ? 2 * ElementCount(*row.shape) * BytesOf(*PyptoTypeByName(operation.type_name)->element) : 0;
  }

  void Finish(const Judge& judge, std::vector<Row>& held, RunSummary& summary) override {
    for (Row& row : held) {
      const Item& item = items_[row.item];
      StepChanges& changes = changes_[item.step];
      if (changes.values[item.operation] == ValueChange::kBeyondTolerance) changes.rows[item.operation] = &row;
    }
    const std::string program = JoinPath(ParentPath(steps_.front().after.saved->folder), kProgramFileName);
    if (PathExists(program)) program_.SetPath(program);
    for (size_t step = 0; step < steps_.size(); ++step) Conclude(step, judge, summary);
    if (program_.WasUsed()) summary.inputs.push_back({"program", program});
    if (const std::optional<std::string> problem = program_.Problem()) {
      summary.warnings.push_back("no source lines, because the program is broken: " + *problem);
    }
    summary.notes = FindingLines(findings_);
    AddErrors(held);
  }

  std::optional<TensorPair> Reload(const Row& row, const Judge& judge) override {
    if (!row.compared) return std::nullopt;
    const Item& item = items_[row.item];
    const Counterpart counterpart = pairings_[item.step]->Find(item.operation);
    if (counterpart.before == nullptr) return std::nullopt;
    Result<TensorPair> pair = pairings_[item.step]->Load(item.operation, counterpart, judge.Options().io);
    return pair ? std::optional(std::move(*pair)) : std::nullopt;
  }

 private:
  struct Item {
    size_t step;
    size_t operation;
  };

  void Conclude(size_t number, const Judge& judge, RunSummary& summary) {
    const PassStep& step = steps_[number];
    StepChanges& changes = changes_[number];
    StepFindings& findings = findings_[number];
    DropUnconfirmedChanges(*pairings_[number], changes);
    CountChanges(*step.after.phase, request_, changes, findings);
    if (changes.rows.empty()) return;
    const bool is_first_change = summary.causes.empty();
    TraceStep(step, changes, program_.Get(), summary.causes);
    if (!is_first_change) return;
    std::set<size_t> parts;
    for (const auto& [operation, row] : changes.rows) parts.insert(step.after.phase->operations[operation].part);
    findings.source = summary.causes.front().source;
    // Between two runs, every later step shows the change again or not.
    const bool of_one_run = step.before.saved == step.after.saved;
    findings.last_phase = Printable(of_one_run ? step.after.saved->phases.back().name : step.after.phase->name);
    findings.survives = ChangeSurvives(step, parts, judge);
  }

  void AddErrors(std::vector<Row>& held) const {
    const auto add = [&](std::string name, std::string key, std::string why) {
      held.emplace_back(
              Row{.item = items_.size(), .name = std::move(name), .concerns_run = true, .key = std::move(key)})
          .SetError(std::move(why));
    };
    for (size_t step = 0; step < steps_.size(); ++step) {
      const Phase& phase = *steps_[step].after.phase;
      if (std::optional<std::string> why = TroubleWith(steps_[step], request_, findings_[step])) {
        add(phase.name, phase.pass, std::move(*why));
      }
    }
    for (const PassStep& step : steps_) {
      const Status intact =
          step.after.saved->index.CheckIntact().and_then([&] { return step.before.saved->index.CheckIntact(); });
      if (!intact) return add(std::string(kIndexFileName), "", intact.error().message);
    }
  }

  PassRequest request_;
  std::vector<StepFindings>& findings_;
  std::vector<PassStep> steps_;
  std::vector<std::optional<PhasePairing>> pairings_;
  std::vector<StepChanges> changes_;
  std::vector<Item> items_;
  OptionalInput<Program> program_;
};

}  // namespace

std::unique_ptr<Source> MakePassesSource(PassRequest request, std::vector<StepFindings>& findings) {
  return std::make_unique<PassesSource>(std::move(request), findings);
}

}  // namespace dumpdiff
