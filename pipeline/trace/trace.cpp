#include "pipeline/trace/trace.h"

#include <algorithm>

#include "formats/text/strings.h"
#include "pipeline/trace/cause_sources.h"
#include "pipeline/trace/run_pictures.h"
#include "pipeline/trace/task_order.h"
#include "pipeline/trace/traits.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostCausesMapped = 30;

void AddDoubts(const std::vector<size_t>& roots, const std::vector<Blame>& blames, std::vector<std::string>& traits) {
  for (const auto& [doubt, words] : {std::pair(&Blame::skipped_input, "was skipped, so it is unknown"),
                                     {&Blame::absent_input, "left no dump, so it is unknown"},
                                     {&Blame::outlying_input, "passed with elements over the tolerance"}}) {
    const auto count =
        std::count_if(roots.begin(), roots.end(), [&, flag = doubt](size_t root) { return blames[root].*flag; });
    if (count > 0) traits.push_back(fmt::format("in {} of {} origins, an input {}", count, roots.size(), words));
  }
}

NamedTask NameTask(const TileRecord& tile) { return {tile.root_run.seq, tile.task, std::to_string(tile.func_hash)}; }

void NameRacingTasks(const TracedRun& run, const Blame& blame, CauseSources& sources, Cause& cause) {
  const TileRecord& producer = run.records[blame.late_output];
  const TileRecord& consumer = run.records[blame.root];
  cause.producer = NameTask(producer);
  cause.consumer = NameTask(consumer);
  const std::vector<std::string> lines = sources.LinesIn(sources.RankLines({blame.late_output}, Symptom::kNone));
  cause.traits.push_back(fmt::format("task {} of batch {} read it before task {} of batch {} ({}) had written it",
                                     consumer.task, consumer.root_run.seq, producer.task, producer.root_run.seq,
                                     lines.empty() ? "kernel " + cause.producer.func_hash : lines.front()));
  if (!blame.has_graph) return;
  cause.traits.push_back(run.inputs.task_graph->Get()->WaitsFor(IdOf(consumer), IdOf(producer))
                             ? fmt::format("{} has task {} wait for task {}, so the writes arrived late",
                                           kTaskGraphFileName, consumer.task, producer.task)
                             : fmt::format("{} has no path from task {} to task {}, so a dependency is missing",
                                           kTaskGraphFileName, producer.task, consumer.task));
}

void AddTraits(const TracedRun& run, const std::vector<Blame>& blames, const std::vector<std::vector<size_t>>& roots,
               CauseSources& sources, std::vector<Cause>& causes) {
  const auto code_of = [&](size_t item) { return std::pair(run.records[item].func_hash, sources.IdSuffixOf(item)); };
  std::map<std::pair<uint64_t, std::string>, Tiles> passing;  // by kernel and source lines
  for (size_t item = 0; item < run.records.size(); ++item) {
    const TileRecord& tile = run.records[item];
    if (tile.output && tile.state >= TileState::kIdentical && !blames[item].reported)
      passing[code_of(item)].push_back(&tile);
  }
  for (size_t number = 0; number < causes.size(); ++number) {
    Tiles origins;
    for (const size_t root : roots[number]) {
      if (root < run.records.size() && run.records[root].output) origins.push_back(&run.records[root]);
    }
    std::vector<std::string>& traits = causes[number].traits;
    if (!origins.empty()) traits = SharedTraits(origins, passing[code_of(origins.front() - run.records.data())]);
    for (std::string& trait : traits) trait = Printable(trait);
    AddDoubts(roots[number], blames, traits);
    if (number < kMostCausesMapped) causes[number].map = TileMapAround(run, blames, roots[number].front());
  }
}

}  // namespace

void TraceRun(const TracedRun& run, std::vector<Row>& held, RunSummary& summary) {
  const std::vector<Blame> blames = AssignBlame(run);
  summary.timelines = TimelinesOf(run, blames);
  std::vector<Row*> root_rows;
  for (Row& row : held) {
    if (!blames[row.item].reported) continue;
    row.role = blames[row.item].role;
    if (blames[row.item].root == row.item) root_rows.push_back(&row);
  }
  if (root_rows.empty()) return;
  std::stable_sort(root_rows.begin(), root_rows.end(),
                   [&](const Row* a, const Row* b) { return run.TimeOf(a->item) < run.TimeOf(b->item); });
  std::unordered_map<std::string, size_t> numbers;  // by id
  std::unordered_map<size_t, size_t> cause_of_root;
  std::vector<std::vector<size_t>> roots;
  std::vector<Symptom> symptoms;
  CauseSources sources(run);
  for (const Row* row : root_rows) {
    const auto [entry, added] = numbers.try_emplace(CauseIdOf(*row) + sources.IdSuffixOf(row->item), roots.size());
    if (added) {
      summary.causes.emplace_back(CauseAt(*row)).id = entry->first;
      symptoms.push_back(row->diagnosis.symptom);
      roots.emplace_back();
    }
    roots[entry->second].push_back(row->item);
    cause_of_root[row->item] = entry->second;
  }
  for (Row& row : held) {
    if (blames[row.item].reported) row.cause = summary.causes[cause_of_root.at(blames[row.item].root)].id;
  }
  AddTraits(run, blames, roots, sources, summary.causes);
  std::vector<LineRanking> rankings;
  for (size_t number = 0; number < roots.size(); ++number)
    rankings.push_back(sources.RankLines(roots[number], symptoms[number]));
  LineRanking::FavourSharedLines(rankings);
  for (size_t number = 0; number < roots.size(); ++number) {
    Cause& cause = summary.causes[number];
    cause.source = sources.LinesIn(rankings[number]);
    const Blame& first = blames[roots[number].front()];
    if (first.role == Role::kReadEarly) NameRacingTasks(run, first, sources, cause);
  }
}

}  // namespace dumpdiff
