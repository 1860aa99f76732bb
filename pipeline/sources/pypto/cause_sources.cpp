#include "pipeline/sources/pypto/cause_sources.h"

#include <set>

#include "pipeline/sources/pypto/task_order.h"

namespace dumpdiff {
namespace {

// Only lines that the leaf lacks are named, so that a kernel with one user has no suffix.
std::string SuffixOfSite(const Program& program, const CallSite& site) {
  const std::vector<const ProgramFunction*> leaves = program.ByHash(GraphType::kLeaf, site.call->callee);
  const std::set<SourceLine> of_leaf = leaves.empty() ? std::set<SourceLine>() : LinesOf(OperationsOf(*leaves.front()));
  std::set<SourceLine> others = LinesOf(site.operations);
  std::erase_if(others, [&](SourceLine line) { return of_leaf.contains(line); });
  return LineSuffix(program, others, of_leaf.empty() ? std::nullopt : std::optional(of_leaf.begin()->file));
}

NamedTask NameTask(const TileRecord& tile) { return {tile.root_run.seq, tile.task, std::to_string(tile.func_hash)}; }

}  // namespace

const CauseSources::Call& CauseSources::CallOf(size_t item) {
  const TileRecord& tile = run_.records[item];
  const CallName name{tile.root_hash, run_.inputs.listing[item].parsed.callop, tile.func_hash, tile.raw_magic};
  const auto [entry, added] = calls_.try_emplace(name);
  Call& call = entry->second;
  if (added) call.site = FindCallSite(*program_, name);
  if (added && call.site) call.id_suffix = SuffixOfSite(*program_, *call.site);
  return call;
}

std::vector<size_t> CauseSources::TilesOf(size_t root) const {
  if (root < run_.records.size()) return {root};
  const MergedTensor& tensor = run_.MergedAt(root);
  if (!tensor.is_running) return tensor.wrong_items.empty() ? tensor.items : tensor.wrong_items;
  std::vector<size_t> addends = tensor.items;
  std::erase_if(addends, [&](size_t item) { return !run_.records[item].IsRunning(); });
  return addends;
}

std::vector<size_t> CauseSources::SiblingOutputsOf(size_t item) const {
  const std::vector<TileRecord>& records = run_.records;
  const auto is_sibling = [&](size_t other) {
    return other < records.size() && records[other].output && records[other].task == records[item].task &&
           records[other].time_stamp == records[item].time_stamp;
  };
  std::vector<size_t> siblings;
  for (size_t other = item - 1; is_sibling(other); --other) siblings.push_back(other);
  for (size_t other = item + 1; is_sibling(other); ++other) siblings.push_back(other);
  return siblings;
}

std::string CauseSources::IdSuffixOf(size_t root) {
  return program_ == nullptr ? "" : CallOf(TilesOf(root).front()).id_suffix;
}

LineRanking CauseSources::RankLines(const std::vector<size_t>& roots, Symptom symptom) {
  constexpr size_t kMostOperandsWeighed = 256;
  LineRanking ranking(symptom);
  if (program_ == nullptr) return ranking;
  std::set<std::pair<const ProgramOperation*, Operand>> weighed;
  for (const size_t root : roots) {
    for (const size_t item : TilesOf(root)) {
      const std::optional<CallSite>& site = CallOf(item).site;
      const Operand operand = run_.inputs.listing[item].parsed.operand;
      if (!site || weighed.size() == kMostOperandsWeighed || !weighed.emplace(site->call, operand).second) continue;
      ranking.AddWrong(*site, operand);
      for (const size_t sibling : operand.is_output ? SiblingOutputsOf(item) : std::vector<size_t>()) {
        const ValueState state = run_.records[sibling].state;
        if (state != ValueState::kIdentical && state != ValueState::kRight) continue;
        ranking.AddRightOutput(*site, run_.inputs.listing[sibling].parsed.operand);
      }
    }
  }
  return ranking;
}

std::vector<std::string> CauseSources::LinesIn(const LineRanking& ranking) const {
  return program_ == nullptr ? std::vector<std::string>() : ranking.Lines(*program_);
}

void CauseSources::NameRacingTasks(size_t input, size_t late_output, bool has_graph, Cause& cause) {
  const TileRecord& producer = run_.records[late_output];
  const TileRecord& consumer = run_.records[input];
  cause.producer = NameTask(producer);
  cause.consumer = NameTask(consumer);
  const std::vector<std::string> lines = LinesIn(RankLines({late_output}, Symptom::kNone));
  cause.traits.push_back(fmt::format("task {} of batch {} read it before task {} of batch {} ({}) had written it",
                                     consumer.task, consumer.root_run.seq, producer.task, producer.root_run.seq,
                                     lines.empty() ? "kernel " + cause.producer.func_hash : lines.front()));
  if (!has_graph) return;
  cause.traits.push_back(run_.inputs.task_graph->Get()->WaitsFor(IdOf(consumer), IdOf(producer))
                             ? fmt::format("{} has task {} wait for task {}, so the writes arrived late",
                                           kTaskGraphFileName, consumer.task, producer.task)
                             : fmt::format("{} has no path from task {} to task {}, so a dependency is missing",
                                           kTaskGraphFileName, producer.task, consumer.task));
}

void CauseSources::Describe(Tracing& tracing, const std::set<std::optional<int64_t>>& graphed_devices) {
  std::vector<LineRanking> rankings;
  for (const std::vector<size_t>& roots : tracing.roots) {
    const size_t first = roots.front();
    rankings.push_back(
        RankLines(roots, first < run_.records.size() ? run_.records[first].symptom : run_.MergedAt(first).symptom));
  }
  LineRanking::FavourSharedLines(rankings);
  for (size_t number = 0; number < rankings.size(); ++number) {
    Cause& cause = tracing.causes[number];
    cause.source = LinesIn(rankings[number]);
    if (cause.role != Role::kReadEarly) continue;
    const size_t input = tracing.roots[number].front();
    NameRacingTasks(input, tracing.lineages[input].late_writer,
                    graphed_devices.contains(run_.inputs.listing.DeviceOf(input)), cause);
  }
}

}  // namespace dumpdiff
