#include "pipeline/sources/passes/passes_source.h"

#include <tbb/parallel_for.h>

#include <algorithm>

#include "formats/pypto/loops.h"
#include "formats/text/strings.h"
#include "pipeline/sources/passes/operation_lines.h"
#include "pipeline/sources/passes/value_changes.h"
#include "pipeline/sources/pypto/interpreter_warnings.h"
#include "pipeline/sources/pypto/line_ranking.h"
#include "pipeline/sources/pypto/optional_input.h"

namespace dumpdiff {
namespace {

// Pass numbers shift between builds, and file names hold a time.
std::string OperationKey(const Phase& phase, const Operation& operation) {
  const auto text = [](int64_t magic) { return magic == kNoMagic ? "" : std::to_string(magic); };
  return fmt::format("{}|{}|{}|{}|{}|{}|{}", phase.pass, operation.path,
                     LoopsText(SortedByName(ParseLoops(operation.loops))), text(operation.call),
                     text(operation.op_magic), operation.opcode, operation.io_flag);
}

struct ComparedStep {
  PassStep phases;
  std::optional<PhasePairing> pairing;
  std::string remark;  // on a failing row
  // By operation of the later phase:
  std::vector<ValueChange> changes;
  std::vector<size_t> items;

  const Phase& After() const { return *phases.after.phase; }
};

// An inferred pair rests on what a copy is expected to do. It may locate a change, but not be the only sign of one.
// Returns the parts that did change.
std::set<size_t> WithdrawUnconfirmedChanges(ComparedStep& step, Review& review) {
  std::set<size_t> confirmed;
  for (const bool inferred : {false, true}) {
    for (size_t i = 0; i < step.changes.size(); ++i) {
      if (step.changes[i] != ValueChange::kBeyondTolerance || step.pairing->LinkOf(i).inferred != inferred) continue;
      const size_t part = step.After().operations[i].part;
      if (!inferred) confirmed.insert(part);
      if (confirmed.contains(part)) continue;
      step.changes[i] = ValueChange::kNotCompared;
      review.withdrawn[step.items[i]] = {ObstacleKind::kNoCounterpart,
                                         "the likely one differs, but nothing that is paired for certain does"};
    }
  }
  return confirmed;
}

void CountChanges(const Phase& phase, const PassRequest& request, std::span<const ValueChange> changes,
                  StepFindings& step) {
  for (size_t i = 0; i < phase.operations.size(); ++i) {
    const Operation& one = phase.operations[i];
    if (!request.Selects(one)) continue;
    const auto count = [&](int64_t& total, std::optional<ChangedOperation>& first) {
      if (total++ == 0) first = {Printable(one.opcode), one.op_magic, Printable(one.loops), Printable(one.file)};
    };
    const ValueChange change = changes[i];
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
  explicit PassesSource(PassRequest request) : request_(std::move(request)) {}

  Status List() override {
    const StageClock::Scope parsing(context->clock, Stage::kParseIndex);
    Result<PassSteps> plan = PlanPassSteps(request_);
    if (!plan) return Forward(plan);
    const PassStep& first = plan->steps.front();
    if (first.before.phase == first.after.phase)
      return Fail("--p names {} twice; name two passes, or two folders", first.after.phase->name);
    findings.warnings = std::move(plan->warnings);
    for (const std::string& folder : plan->folders) findings.inputs.push_back({"goldens", folder});
    const std::string program = JoinPath(ParentPath(first.after.saved->folder), kProgramFileName);
    if (PathExists(program)) program_.SetPath(program);
    for (const PassStep& step : plan->steps) steps_.push_back({step});
    return {};
  }

  Plan Group() override {
    const StageClock::Scope linking(context->clock, Stage::kParseIndex);
    findings.pass_steps.resize(steps_.size());
    tbb::parallel_for(size_t{0}, steps_.size(), [&](size_t number) {
      steps_[number].pairing.emplace(steps_[number].phases);
      findings.pass_steps[number] = StartFindings(steps_[number].phases, request_);
    });
    double elements = 0;
    for (ComparedStep& step : steps_) {
      const std::vector<Operation>& operations = step.After().operations;
      step.remark = ", after " + step.After().pass;
      step.changes.resize(operations.size(), ValueChange::kNotCompared);
      step.items.resize(operations.size(), kNobody);
      for (size_t i = 0; i < operations.size(); ++i) {
        if (!request_.Selects(operations[i])) continue;
        step.items[i] = places_.size();
        places_.emplace_back(&step, i);
        sighting.execution += ExecutionMarkOf(operations[i].file);
        elements += static_cast<double>(CheckedElementCount(operations[i].valid.extent).value_or(0));
      }
    }
    return {places_.size(), static_cast<uint64_t>(2 * sizeof(float) * elements / (places_.size() + 1))};
  }

  // Rows that --only leaves out are compared too, since the others may inherit from them.
  void DecodeAndPair(Item& item) override {
    const auto [step, operation] = places_[item.number];
    Pair& pair = item.pairs.emplace_back(step->pairing->PairOf(operation, step->pairing->Find(operation), context->io));
    pair.labels.key = OperationKey(step->After(), step->After().operations[operation]);
    pair.manner.remark_on_fail = step->remark;
    pair.manner.circumstances.inherited_error = UnknownInheritedError;
  }

  std::optional<std::vector<size_t>> KinOf(size_t item) const override { return NeighboursOf(item, 2, places_.size()); }

  void Compared(Item& item, const Rows& rows) override {
    const auto [step, operation] = places_[item.number];
    step->changes[operation] = ChangeIn(rows.front());
    if (const Side& tested = item.pairs.front().tested; rows.front().compared)
      item.bytes_read = 2 * tested->view.Count() * BytesOf(tested->view.type);
  }

  Review Conclude(std::span<const HeldRow> /*held*/) override {
    Review review;
    for (size_t number = 0; number < steps_.size(); ++number) {
      ComparedStep& step = steps_[number];
      StepFindings& found = findings.pass_steps[number];
      const std::set<size_t> changed_parts = WithdrawUnconfirmedChanges(step, review);
      CountChanges(step.After(), request_, step.changes, found);
      if (std::optional<std::string> why = TroubleWith(step.phases, request_, found)) {
        troubles.push_back(Pair::OfRun(step.After().name, {ObstacleKind::kDamaged, *why}, step.After().pass));
      }
      if (changed_parts.empty()) continue;
      if (review.flow.values.empty()) {
        // Between two runs, every later step shows the change again or not.
        const bool of_one_run = step.phases.before.saved == step.phases.after.saved;
        found.last_phase = Printable((of_one_run ? step.phases.after.saved->phases.back() : step.After()).name);
        found.survives = ChangeSurvives(step.phases, changed_parts, *context);
        review.flow.values.resize(places_.size());
      }
      AddStepToDataflow(step.phases, step.changes, step.items, review.flow);
      AddSites(step, review.flow);
    }
    RequireIntactIndexes();
    return review;
  }

  void Describe(Tracing& tracing, std::span<const HeldRow> /*held*/) override {
    for (size_t number = 0; number < tracing.causes.size(); ++number) {
      const size_t item = tracing.roots[number].front();
      const auto [step, operation] = places_[item];
      Cause& cause = tracing.causes[number];
      const std::string& since = step->phases.before.phase->name;
      cause.opcode = Printable(step->After().operations[operation].opcode);
      cause.traits = {Printable(
          since == step->After().name ? "in " + since : fmt::format("between {} and {}", since, step->After().name))};
      for (const SourceLine line : lines_[item]) cause.source.push_back(Printable(program_.Get()->TextOf(line)));
      if (number == 0) findings.pass_steps[step - steps_.data()].source = cause.source;
    }
    program_.NoteUse("program", kLossOfProgram, findings);
    findings.notes = FindingLines(findings.pass_steps);
  }

 private:
  // Gives each changed operation a site, named after its pass, opcode and source line.
  void AddSites(const ComparedStep& step, Dataflow& flow) {
    const Program* program = program_.Get();
    std::optional<OperationLines> lines_of;
    if (program != nullptr) lines_of.emplace(*program, step.phases.after);
    std::optional<uint32_t> usual_file;
    for (size_t i = 0; i < step.changes.size(); ++i) {
      if (step.changes[i] != ValueChange::kBeyondTolerance) continue;
      flow.values[step.items[i]].site = flow.sites.size();
      std::string& site = flow.sites.emplace_back(
          Printable(fmt::format("-{}-{}", step.After().pass, step.After().operations[i].opcode)));
      const std::vector<SourceLine>& lines = lines_of ? lines_[step.items[i]] = lines_of->Of(i) : lines_[step.items[i]];
      if (lines.empty()) continue;
      if (!usual_file) usual_file = lines.front().file;
      site += LineSuffix(*program, {lines.begin(), lines.end()}, usual_file);
    }
  }

  void RequireIntactIndexes() {
    for (const SavedPhase& side : {steps_.front().phases.after, steps_.front().phases.before}) {
      const Status intact = side.saved->index.CheckIntact();
      if (intact) continue;
      return troubles.push_back(
          Pair::OfRun(std::string(kIndexFileName), {ObstacleKind::kDamaged, intact.error().message}, ""));
    }
  }

  PassRequest request_;
  std::vector<ComparedStep> steps_;
  std::vector<std::pair<ComparedStep*, size_t>> places_;       // by item: its step and operation
  std::unordered_map<size_t, std::vector<SourceLine>> lines_;  // by changed item
  OptionalInput<Program> program_;
};

}  // namespace

std::unique_ptr<Source> MakePassesSource(PassRequest request) {
  return std::make_unique<PassesSource>(std::move(request));
}

}  // namespace dumpdiff
