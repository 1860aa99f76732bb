#include "pipeline/trace/causes.h"

#include <algorithm>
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
}

std::string CauseIdOf(const Row& row) {
  std::string id(NameOf(CauseSymptomOf(row)));
  if (row.kernel) id += fmt::format("-{}", row.kernel->func_hash);
  if (row.role != Role::kNone && row.role != Role::kOrigin) id += fmt::format("-{}", NameOf(row.role));
  return id;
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

Tracing Trace(const Dataflow& flow, std::span<Row> rows) {
  Tracing tracing{TraceRoles(flow)};
  std::vector<const Row*> root_rows;
  for (Row& row : rows) {
    row.role = tracing.RoleOf(row.item);
    if (row.role != Role::kNone && tracing.lineages[row.item].root == row.item) root_rows.push_back(&row);
  }
  std::stable_sort(root_rows.begin(), root_rows.end(),
                   [&](const Row* a, const Row* b) { return flow.values[a->item].time < flow.values[b->item].time; });
  std::unordered_map<std::string, size_t> numbers;  // by id
  std::unordered_map<size_t, size_t> cause_of_root;
  for (const Row* row : root_rows) {
    const std::string id = CauseIdOf(*row) + flow.sites[flow.values[row->item].site];
    const auto [entry, added] = numbers.try_emplace(id, tracing.causes.size());
    if (added) {
      tracing.causes.push_back(CauseAt(*row, id));
      tracing.roots.emplace_back();
    }
    tracing.roots[entry->second].push_back(row->item);
    cause_of_root[row->item] = entry->second;
  }
  for (Row& row : rows) {
    if (row.role != Role::kNone) row.cause = tracing.causes[cause_of_root.at(tracing.lineages[row.item].root)].id;
    if (row.role == Role::kNone && !row.informational && row.diagnosis.symptom != Symptom::kNone)
      row.cause = CauseIdOf(row);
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
