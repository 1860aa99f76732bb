#include "pipeline/trace/causes.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "formats/text/strings.h"
#include "pipeline/trace/roles.h"

namespace dumpdiff {
namespace {

Symptom CauseSymptomOf(Symptom symptom) { return symptom == Symptom::kNone ? Symptom::kUnknown : symptom; }

void MakeExample(const Row& row, Cause& cause) {
  cause.device = DeviceText(row.device);
  cause.first = Printable(row.name);
  cause.place.clear();
  if (const std::optional<TaskLabels>& task = row.task) {
    cause.place = Printable(fmt::format("{} at {}, {}{}core {}", task->operand, ShapeText(task->offset), task->loops,
                                        task->loops.empty() ? "" : ", ", task->core));
  }
  cause.detail =
      row.HasOutliers() && !row.IsSuspect()
          ? fmt::format("passes with {} elements over the tolerance, but spoils its readers", row.figures->warn)
          : Printable(row.diagnosis.detail.empty() ? row.reason : row.diagnosis.detail);
  cause.where = row.WhereText();
}

std::string CauseIdOf(const HeldRow& row, Symptom symptom) {
  std::string id(NameOf(symptom));
  if (row.kernel) id += fmt::format("-{}", *row.kernel);
  if (row.role != Role::kNone && row.role != Role::kOrigin) id += fmt::format("-{}", NameOf(row.role));
  return id;
}

// Tiles with one fault may differ in what their statistics suggest, and the first iteration has no earlier one whose
// values it could hold. So such origins of one kernel stay together.
Symptom KindOf(const HeldRow& row) {
  const Symptom symptom = CauseSymptomOf(row.symptom);
  return IsStatistical(symptom) || symptom == Symptom::kForeign ? Symptom::kUnknown : symptom;
}

// The first row with the symptom that most have. Whose values they hold says more than any statistics.
const HeldRow& SpokesmanOf(const std::vector<const HeldRow*>& rows) {
  std::map<Symptom, size_t> votes;
  for (const HeldRow* row : rows) votes[CauseSymptomOf(row->symptom)] += row->symptom == Symptom::kForeign ? 4 : 1;
  return **std::ranges::max_element(rows, {}, [&](const HeldRow* row) { return votes[CauseSymptomOf(row->symptom)]; });
}

Cause CauseAt(const Row& row, std::string id) {
  Cause cause{.id = std::move(id),
              .func_hash = row.kernel ? std::to_string(row.kernel->func_hash) : "",
              .opcode = row.kernel ? Printable(row.kernel->opcode) : "",
              .role = row.role,
              .symptom = std::string(NameOf(CauseSymptomOf(row.diagnosis.symptom)))};
  MakeExample(row, cause);
  return cause;
}

void AddDoubts(const std::vector<size_t>& roots, const std::vector<Lineage>& lineages,
               std::vector<std::string>& traits) {
  for (const auto& [doubt, words] : {std::pair(&Lineage::skipped_input, "was skipped, so it is unknown"),
                                     {&Lineage::unseen_input, "left no dump, so it is unknown"},
                                     {&Lineage::outlying_input, "passed with elements over the tolerance"}}) {
    const auto count = std::ranges::count_if(roots, [&, flag = doubt](size_t root) { return lineages[root].*flag; });
    if (count > 0) traits.push_back(fmt::format("in {} of {} origins, an input {}", count, roots.size(), words));
  }
}

void AddTraits(const Dataflow& flow, Tracing& tracing) {
  std::vector<Outputs> passing(flow.sites.size());
  for (size_t number = 0; number < flow.values.size(); ++number) {
    const Value& value = flow.values[number];
    if (value.traits.empty() || value.state < ValueState::kIdentical || tracing.RoleOf(number) != Role::kNone) continue;
    passing[value.site].push_back(&value);
  }
  for (size_t number = 0; number < tracing.causes.size(); ++number) {
    Outputs origins;
    for (const size_t root : tracing.roots[number]) {
      if (!flow.values[root].traits.empty()) origins.push_back(&flow.values[root]);
    }
    std::vector<std::string>& traits = tracing.causes[number].traits;
    if (!origins.empty()) traits = SharedTraits(origins, passing[origins.front()->site]);
    for (std::string& trait : traits) trait = Printable(trait);
    AddDoubts(tracing.roots[number], tracing.lineages, traits);
  }
}

}  // namespace

Tracing Trace(const Dataflow& flow, std::span<HeldRow> rows, const std::function<void()>& with_roles) {
  Tracing tracing{TraceRoles(flow)};
  std::vector<const HeldRow*> root_rows;
  for (HeldRow& row : rows) {
    row.role = tracing.RoleOf(row.item);
    if (row.role != Role::kNone && tracing.lineages[row.item].root == row.item) root_rows.push_back(&row);
  }
  if (with_roles) with_roles();
  std::ranges::stable_sort(root_rows, {}, [&](const HeldRow* row) { return flow.values[row->item].time; });
  const auto id_of = [&](const HeldRow& row, Symptom symptom) {
    return CauseIdOf(row, symptom) + flow.sites[flow.values[row.item].site];
  };
  std::unordered_map<std::string, size_t> numbers;  // of the groups
  std::vector<std::vector<const HeldRow*>> groups;
  for (const HeldRow* row : root_rows) {
    const auto [entry, added] =
        numbers.try_emplace(id_of(*row, flow.is_one_cause_a_site ? Symptom::kUnknown : KindOf(*row)), groups.size());
    (added ? groups.emplace_back() : groups[entry->second]).push_back(row);
  }
  numbers = {};
  std::vector<const std::string*> cause_of_root(flow.values.size());
  tracing.causes.reserve(groups.size());
  for (const std::vector<const HeldRow*>& group : groups) {
    const HeldRow& spokesman = SpokesmanOf(group);
    const Row example = spokesman.Unpack();
    const std::string& id = *tracing.ids.insert(id_of(spokesman, CauseSymptomOf(spokesman.symptom))).first;
    for (const HeldRow* root : group) cause_of_root[root->item] = &id;
    tracing.causes.push_back(CauseAt(example, id));
    std::ranges::transform(group, std::back_inserter(tracing.roots.emplace_back()), &HeldRow::item);
    tracing.witnesses.push_back({spokesman.item});
    if (example.foreign_item) tracing.witnesses.back().push_back(*example.foreign_item);
  }
  for (HeldRow& row : rows) {
    if (row.role != Role::kNone) {
      row.cause = cause_of_root[tracing.lineages[row.item].root];
    } else if (!row.informational && row.has_symptom) {
      row.cause = &*tracing.ids.insert(CauseIdOf(row, row.symptom)).first;
    }
  }
  AddTraits(flow, tracing);
  return tracing;
}

CauseCounter::CauseCounter(std::vector<Cause>& causes) : causes_(causes), examples_(causes.size()) {
  for (size_t number = 0; number < causes.size(); ++number) numbers_.emplace(causes[number].id, number);
}

void CauseCounter::Count(const Row& row, const HeldRow& held) {
  if (row.cause.empty()) return;
  const auto [entry, added] = numbers_.try_emplace(row.cause, causes_.size());
  if (added) {
    causes_.push_back(CauseAt(row, row.cause));
    examples_.emplace_back();
  }
  Cause& cause = causes_[entry->second];
  const bool inherited = row.role == Role::kInherited;
  ++(inherited ? cause.inherited : cause.origins);
  cause.failing += row.verdict == Verdict::kFail ? 1 : 0;
  cause.waived += row.waived.empty() ? 0 : 1;
  cause.new_failures += row.change == Change::kNewFailure ? 1 : 0;
  cause.new_origins += row.change == Change::kNewFailure && !inherited ? 1 : 0;
  if (!inherited) cause.nights.Add(row.nights);
  cause.worse += row.change == Change::kWorse ? 1 : 0;
  cause.flaky += row.change == Change::kFlaky ? 1 : 0;
  cause.failing_share = std::max<double>(cause.failing_share, row.failing_share);
  if (cause.owner.empty()) cause.owner = Printable(row.owner);
  // --only may have left out the row that the cause names.
  const bool is_named = !inherited && cause.first == Printable(row.name) && cause.device == DeviceText(row.device);
  const HeldRow*& example = examples_[entry->second];
  if (example == nullptr || is_named || (!inherited && cause.origins == 1)) example = &held;
}

std::vector<const HeldRow*> CauseCounter::Finish() {
  for (size_t number = 0; number < causes_.size(); ++number) {
    if (examples_[number] == nullptr) continue;
    const Row example = examples_[number]->Unpack();
    if (causes_[number].first == Printable(example.name)) continue;
    MakeExample(example, causes_[number]);
    causes_[number].map = {};
  }
  std::erase_if(causes_, [](const Cause& cause) { return cause.origins + cause.inherited == 0; });
  std::erase(examples_, nullptr);
  return std::move(examples_);
}

}  // namespace dumpdiff
