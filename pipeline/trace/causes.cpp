#include "pipeline/trace/causes.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "formats/text/strings.h"
#include "pipeline/trace/roles.h"

namespace dumpdiff {
namespace {

Symptom CauseSymptomOf(const Row& row) {
  return row.diagnosis.symptom == Symptom::kNone ? Symptom::kUnknown : row.diagnosis.symptom;
}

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
          : Printable(row.diagnosis.detail);
  cause.where = row.WhereText();
}

std::string CauseIdOf(const Row& row, Symptom symptom) {
  std::string id(NameOf(symptom));
  if (row.kernel) id += fmt::format("-{}", row.kernel->func_hash);
  if (row.role != Role::kNone && row.role != Role::kOrigin) id += fmt::format("-{}", NameOf(row.role));
  return id;
}

// Tiles with one fault may differ in what their statistics suggest, and the first iteration has no earlier one whose
// values it could hold. So such origins of one kernel stay together.
Symptom KindOf(const Row& row) {
  const Symptom symptom = CauseSymptomOf(row);
  return IsStatistical(symptom) || symptom == Symptom::kForeign ? Symptom::kUnknown : symptom;
}

// The first row with the symptom that most have. Whose values they hold says more than any statistics.
const Row& SpokesmanOf(const std::vector<const Row*>& rows) {
  std::map<Symptom, size_t> votes;
  for (const Row* row : rows) votes[CauseSymptomOf(*row)] += CauseSymptomOf(*row) == Symptom::kForeign ? 4 : 1;
  return **std::ranges::max_element(rows, {}, [&](const Row* row) { return votes[CauseSymptomOf(*row)]; });
}

Cause CauseAt(const Row& row, std::string id) {
  Cause cause{.id = std::move(id),
              .func_hash = row.kernel ? std::to_string(row.kernel->func_hash) : "",
              .opcode = row.kernel ? Printable(row.kernel->opcode) : "",
              .role = row.role,
              .symptom = std::string(NameOf(CauseSymptomOf(row)))};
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

Tracing Trace(const Dataflow& flow, std::span<Row> rows, const std::function<void()>& with_roles) {
  Tracing tracing{TraceRoles(flow)};
  std::vector<const Row*> root_rows;
  for (Row& row : rows) {
    row.role = tracing.RoleOf(row.item);
    if (row.role != Role::kNone && tracing.lineages[row.item].root == row.item) root_rows.push_back(&row);
  }
  if (with_roles) with_roles();
  std::stable_sort(root_rows.begin(), root_rows.end(),
                   [&](const Row* a, const Row* b) { return flow.values[a->item].time < flow.values[b->item].time; });
  const auto site_of = [&](const Row& row) { return flow.sites[flow.values[row.item].site]; };
  std::unordered_map<std::string, size_t> numbers;  // of the groups
  std::vector<std::vector<const Row*>> groups;
  std::unordered_map<size_t, size_t> cause_of_root;
  for (const Row* row : root_rows) {
    const auto [entry, added] = numbers.try_emplace(CauseIdOf(*row, KindOf(*row)) + site_of(*row), groups.size());
    (added ? groups.emplace_back() : groups[entry->second]).push_back(row);
    cause_of_root[row->item] = entry->second;
  }
  for (const std::vector<const Row*>& group : groups) {
    const Row& spokesman = SpokesmanOf(group);
    tracing.causes.push_back(CauseAt(spokesman, CauseIdOf(spokesman, CauseSymptomOf(spokesman)) + site_of(spokesman)));
    std::ranges::transform(group, std::back_inserter(tracing.roots.emplace_back()), &Row::item);
    tracing.witnesses.push_back({spokesman.item});
    if (spokesman.foreign_item) tracing.witnesses.back().push_back(*spokesman.foreign_item);
  }
  for (Row& row : rows) {
    if (row.role != Role::kNone) row.cause = tracing.causes[cause_of_root.at(tracing.lineages[row.item].root)].id;
    if (row.role == Role::kNone && !row.informational && row.HasSymptom())
      row.cause = CauseIdOf(row, row.diagnosis.symptom);
  }
  AddTraits(flow, tracing);
  return tracing;
}

std::vector<const Row*> CountCauses(std::span<const Row> rows, std::vector<Cause>& causes) {
  std::unordered_map<std::string, size_t> numbers;  // by id
  for (const Cause& cause : causes) numbers.emplace(cause.id, numbers.size());
  std::vector<const Row*> examples(causes.size());
  for (const Row& row : rows) {
    if (row.cause.empty()) continue;
    const auto [entry, added] = numbers.try_emplace(row.cause, causes.size());
    if (added) {
      causes.push_back(CauseAt(row, row.cause));
      examples.emplace_back();
    }
    Cause& cause = causes[entry->second];
    const bool inherited = row.role == Role::kInherited;
    ++(inherited ? cause.inherited : cause.origins);
    cause.failing += row.verdict == Verdict::kFail ? 1 : 0;
    cause.waived += row.waived.empty() ? 0 : 1;
    cause.new_failures += row.change == Change::kNewFailure ? 1 : 0;
    cause.new_origins += row.change == Change::kNewFailure && !inherited ? 1 : 0;
    cause.worse += row.change == Change::kWorse ? 1 : 0;
    cause.flaky += row.change == Change::kFlaky ? 1 : 0;
    cause.failing_share = std::max<double>(cause.failing_share, row.failing_share);
    if (cause.owner.empty()) cause.owner = Printable(row.owner);
    // --only may have left out the row that the cause names.
    const bool is_named = !inherited && cause.first == Printable(row.name) && cause.device == DeviceText(row.device);
    const Row*& example = examples[entry->second];
    if (example == nullptr || is_named || (!inherited && cause.origins == 1)) example = &row;
  }
  for (size_t number = 0; number < causes.size(); ++number) {
    if (examples[number] == nullptr || causes[number].first == Printable(examples[number]->name)) continue;
    MakeExample(*examples[number], causes[number]);
    causes[number].map = {};
  }
  std::erase_if(causes, [](const Cause& cause) { return cause.origins + cause.inherited == 0; });
  std::erase(examples, nullptr);
  return examples;
}

}  // namespace dumpdiff
