#include "pipeline/passes/passes_source.h"

#include <tbb/parallel_for.h>

#include <unordered_set>

#include "formats/pypto/loops.h"
#include "formats/text/strings.h"
#include "pipeline/passes/phase_pairing.h"

namespace dumpdiff {
namespace {

enum class ValueChange : uint8_t { kNotCompared, kNone, kWithinTolerance, kBeyondTolerance };

// Equal infinities fail PyPTO's rule, but the pass did not change them.
ValueChange ChangeIn(const Row& row) {
  if (!row.compared) return ValueChange::kNotCompared;
  if (row.figures->max_abs == 0 && row.figures->UnsharedNonFinite() == 0) return ValueChange::kNone;
  return row.verdict == Verdict::kFail ? ValueChange::kBeyondTolerance : ValueChange::kWithinTolerance;
}

// Pass numbers shift between builds, and file names hold a time.
std::string OperationKey(const Phase& phase, const Operation& operation) {
  const auto text = [](int64_t magic) { return magic == kNoMagic ? "" : std::to_string(magic); };
  return fmt::format("{}|{}|{}|{}|{}|{}|{}", phase.pass, operation.path,
                     LoopsText(SortedByName(ParseLoops(operation.loops))), text(operation.call),
                     text(operation.op_magic), operation.opcode, operation.io_flag);
}

bool ReadsAnyOf(const Operation& operation, const std::unordered_set<std::string_view>& files) {
  for (std::string_view items = operation.input_files; !items.empty();) {
    for (std::string_view item = TakeUntil(';', items); !item.empty();) {
      if (files.contains(Trim(TakeUntil(',', item)))) return true;
    }
  }
  return false;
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
    tbb::parallel_for(size_t{0}, steps_.size(), [&](size_t step) {
      pairings_[step].emplace(*steps_[step].before.phase, *steps_[step].after.phase, PairingStyle::kThorough);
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

  uint64_t Compare(size_t number, const Judge& judge, std::vector<Row>& rows) override {
    Item& item = items_[number];
    const PhasePairing& pairing = *pairings_[item.step];
    const Operation& operation = OperationOf(item);
    Row& row =
        rows.emplace_back(Row{.name = std::string(operation.file), .key = OperationKey(pairing.After(), operation)});
    if (!judge.Selects(row.name)) return 0;
    Counterpart counterpart = pairing.Find(item.operation);
    if (counterpart.before == nullptr) {
      if (const PyptoType* type = PyptoTypeByName(operation.type_name)) row.dtype = type->Label();
      row.shape = operation.valid.extent;
      row.Skip(std::move(counterpart.why_not));
      return 0;
    }
    const Result<TensorPair> pair = pairing.Load(item.operation, counterpart, judge.Options().io);
    if (!pair) {
      row.SetError(pair.error().message);
      return 0;
    }
    const Subject subject{row.name, operation.symbol, {operation.opcode}, operation.func_hash};
    judge.Compare(pair->golden, pair->tested, subject, row);
    if (row.verdict == Verdict::kFail) row.reason += fmt::format(", after {}", pairing.After().pass);
    item.change = ChangeIn(row);
    return 2 * pair->tested.view.Count() * BytesOf(pair->tested.view.type);
  }

  void Collect(size_t number) override {
    const Item& item = items_[number];
    StepFindings& step = findings_[item.step];
    const auto count = [&](int64_t& total, std::optional<ChangedOperation>& first) {
      const Operation& one = OperationOf(item);
      if (total++ == 0) first = {Printable(one.opcode), one.op_magic, Printable(one.loops), Printable(one.file)};
    };
    if (item.change == ValueChange::kNotCompared) ++step.not_compared;
    if (item.change == ValueChange::kNone) ++step.unchanged;
    if (item.change == ValueChange::kWithinTolerance) count(step.within_tolerance, step.first_within_tolerance);
    if (item.change == ValueChange::kBeyondTolerance) count(step.changed, step.first_changed);
  }

  void Finish(const Judge& /*judge*/, std::vector<Row>& held, RunSummary& summary) override {
    AssignRoles(held);
    summary.notes = FindingLines(findings_);
    for (const PassStep& step : steps_) {
      const Status intact =
          step.after.saved->index.CheckIntact().and_then([&] { return step.before.saved->index.CheckIntact(); });
      if (intact) continue;
      held.emplace_back(Row{.item = items_.size(), .name = std::string(kIndexFileName)})
          .SetError(intact.error().message);
      break;
    }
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
    ValueChange change = ValueChange::kNotCompared;
  };

  const Operation& OperationOf(const Item& item) const {
    return steps_[item.step].after.phase->operations[item.operation];
  }

  // The index names each operation's input files, but not who wrote what a copy reads from outside its function.
  void AssignRoles(std::vector<Row>& held) const {
    std::vector<std::unordered_set<std::string_view>> changed_files(steps_.size());
    for (Row& row : held) {
      const Item& item = items_[row.item];
      if (item.change != ValueChange::kBeyondTolerance) continue;
      const Operation& operation = OperationOf(item);
      std::unordered_set<std::string_view>& changed = changed_files[item.step];
      const bool reads_from_outside = operation.input_files.find("tensor_Incast_") != std::string_view::npos ||
                                      pairings_[item.step]->Key() == PairingKey::kCallerRawMagic;
      row.role = reads_from_outside && !changed.empty() ? Role::kUnknown : Role::kOrigin;
      if (ReadsAnyOf(operation, changed)) row.role = Role::kInherited;
      changed.insert(operation.file);
    }
  }

  PassRequest request_;
  std::vector<StepFindings>& findings_;
  std::vector<PassStep> steps_;
  std::vector<std::optional<PhasePairing>> pairings_;
  std::vector<Item> items_;
};

}  // namespace

std::unique_ptr<Source> MakePassesSource(PassRequest request, std::vector<StepFindings>& findings) {
  return std::make_unique<PassesSource>(std::move(request), findings);
}

}  // namespace dumpdiff
