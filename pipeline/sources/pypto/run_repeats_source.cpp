#include "pipeline/sources/pypto/run_repeats_source.h"

#include "pipeline/sources/pypto/compared_run.h"
#include "pipeline/sources/pypto/run_dataflow.h"
#include "pipeline/sources/pypto/tile_kin.h"

namespace dumpdiff {
namespace {

// The first run's dumps are the first items, and that run's order is traced. Dumps that it lacks follow.
class RunRepeatsSource : public Source {
 public:
  RunRepeatsSource(std::vector<std::string> names, std::vector<ComparedRun> runs)
      : names_(std::move(names)), runs_(std::move(runs)) {}

  Status List() override {
    PrepareComparedRuns(runs_, std::vector<std::string>(runs_.size(), "repeat"), context->clock, findings);
    return {};
  }

  Plan Group() override {
    const StageClock::Scope listing(context->clock, Stage::kList);
    const bool by_device = !std::ranges::all_of(runs_, &ComparedRun::has_one_device);
    std::vector<DumpIdentities> identities;
    std::vector<std::vector<std::string_view>> keys;
    identities.reserve(runs_.size());
    for (const ComparedRun& run : runs_)
      keys.push_back(identities.emplace_back(IdentifyDumps(run.inputs.listing, by_device)).KeysInOrder());
    const DumpListing& first = runs_.front().inputs.listing;
    dumps_.resize(first.Size());
    for (Lineup& lineup : LineUpByKey(keys)) {
      for (size_t run = 0; run < runs_.size(); ++run) {
        if (lineup[run]) lineup[run] = identities[run].order[*lineup[run]];
      }
      (lineup.front() ? dumps_[*lineup.front()] : dumps_.emplace_back()) = lineup;
    }
    // A dump with a damaged header has no key, and so stands alone.
    for (size_t run = 0; run < runs_.size(); ++run) {
      for (uint32_t item = 0; item < identities[run].keys.size(); ++item) {
        if (!identities[run].keys[item].empty()) continue;
        Lineup& lineup = run == 0 ? dumps_[item] : dumps_.emplace_back();
        lineup.resize(runs_.size());
        lineup[run] = item;
      }
    }
    precision_ = CoarsestTypeIn(first);
    traced_.records.resize(first.Size());
    sighting = runs_.back().inputs.listing.Sighted();
    return {dumps_.size(), runs_.size() * first.MeanFileSize()};
  }

  void DecodeAndPair(Item& item) override {
    std::vector<Execution> executions;
    for (size_t run = 0; run < runs_.size(); ++run) {
      const std::optional<uint32_t> dump = dumps_[item.number][run];
      LoadedTile tile = dump ? LoadAsStored(runs_[run].inputs, *dump, context->io) : LoadedTile{};
      executions.push_back({names_[run], SideOf(tile)});
      item.bytes_read += tile.bytes_read;
      if (!dump || !item.pairs.empty()) continue;
      Pair& pair = item.pairs.emplace_back(PairOfTile(runs_[run].inputs, *dump, tile));
      if (const Golden* golden = tile.match.golden; golden != nullptr && golden->is_output)
        pair.labels.kernel->opcode = golden->opcode;
      if (tile.tested && IsFloat(tile.tested->view.type))
        pair.manner.precision = CoarserOf(precision_, tile.tested->view.type);
      item.mapped = std::move(tile);
    }
    item.pairs.front().executions = std::move(executions);
  }

  void Compared(Item& item, const Rows& rows) override {
    const auto& tile = std::any_cast<LoadedTile&>(item.mapped);
    if (item.number >= traced_.records.size() || !tile.dump) return;
    traced_.records[item.number] =
        RecordOf(tile, runs_.front().inputs.listing[item.number].parsed, rows.front(), layouts_);
  }

  Review Conclude(std::span<const HeldRow> held) override {
    if (std::ranges::none_of(held, &HeldRow::has_symptom)) return {};
    RunInputs& inputs = runs_.front().inputs;
    inputs.task_graph->SetPath(runs_.front().layout.task_graph);
    Review review{.flow = DataflowOf(traced_, sources_.emplace(traced_), graphed_devices_)};
    // The times of one run do not say whether another read too early or was overwritten.
    for (Step& step : review.flow.steps) {
      for (Read& read : step.reads) read.writer_unknown |= read.changed_in_memory && read.late_writer == kNobody;
    }
    return review;
  }

  void Describe(Tracing& tracing, std::span<const HeldRow> held) override {
    if (!sources_) return;
    sources_->Describe(tracing, graphed_devices_);
    if (tracing.roots.empty()) return;
    const Row row = std::ranges::find(held, tracing.roots.front().front(), &HeldRow::item)->Unpack();
    const TaskLabels& task = *row.task;
    findings.notes.push_back(fmt::format("First unstable{}: {} of task {} (call-op {}, kernel {}{}{})",
                                         row.role == Role::kOrigin ? " although its inputs were stable" : "",
                                         task.operand, task.task, task.callop, task.func_hash,
                                         task.loops.empty() ? "" : ", ", task.loops));
  }

  std::optional<std::vector<size_t>> KinOf(size_t item) const override {
    return item < traced_.records.size() ? KinOfTile(runs_.front().inputs.listing, traced_.records, item)
                                         : std::vector<size_t>();
  }

 private:
  // A value that is rounded the other way in a narrow type is that far off in the wide ones after it.
  static ElementType CoarsestTypeIn(const DumpListing& listing) {
    const auto has = [&](std::string_view token) {
      for (size_t item = 0; item < listing.Size(); ++item) {
        if (listing[item].name.find(token) != std::string::npos) return true;
      }
      return false;
    };
    return has("_bfloat16_t_") ? ElementType::kBFloat16 : has("_half_") ? ElementType::kFloat16 : ElementType::kFloat64;
  }

  static Side SideOf(const LoadedTile& tile) {
    if (tile.match.IsUntouched()) return tl::unexpected(UntouchedOperand());
    if (tile.tested && tile.match.golden != nullptr && tile.match.golden->IsRunning())
      return tl::unexpected(Obstacle{ObstacleKind::kAtomicOutput, "the tile depends on the order of the tasks"});
    return tile.tested ? Side(*tile.tested) : tl::unexpected(tile.obstacle.value_or(Obstacle()));
  }

  std::vector<std::string> names_;
  std::vector<ComparedRun> runs_;
  std::vector<Lineup> dumps_;  // by item
  ElementType precision_ = ElementType::kFloat64;
  DumpedRun traced_{runs_.front().inputs};
  RawLayouts layouts_;
  std::optional<CauseSources> sources_;  // only if something is wrong
  std::set<std::optional<int64_t>> graphed_devices_;
};

}  // namespace

std::unique_ptr<Source> MakeRunRepeatsSource(const std::vector<std::string>& paths) {
  std::vector<ComparedRun> runs;
  for (const std::string& path : paths) {
    std::optional<ComparedRun> run = FindComparedRun(path);
    if (!run) return nullptr;
    runs.push_back(std::move(*run));
  }
  return std::make_unique<RunRepeatsSource>(paths, std::move(runs));
}

}  // namespace dumpdiff
