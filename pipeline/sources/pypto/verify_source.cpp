#include "pipeline/sources/pypto/verify_source.h"

#include <tbb/parallel_invoke.h>

#include <atomic>
#include <cmath>

#include "compare/measure.h"
#include "formats/core/made_by.h"
#include "formats/pypto/profile.h"
#include "pipeline/model/parallel_parts.h"
#include "pipeline/sources/pypto/dumped_run.h"
#include "pipeline/sources/pypto/file_forecast.h"
#include "pipeline/sources/pypto/other_compilation.h"
#include "pipeline/sources/pypto/run_dataflow.h"
#include "pipeline/sources/pypto/tile_kin.h"
#include "pipeline/sources/pypto/tile_loader.h"

namespace dumpdiff {
namespace {

class VerifySource : public Source {
 public:
  VerifySource(RunLayout layout, VerifyObserver* observer)
      : Source(layout.name), layout_(std::move(layout)), observer_(observer) {}

  Status List() override {
    findings.warnings = layout_.warnings;
    Result<DumpListing> listing;
    Result<GoldenCatalog> catalog;
    Result<Profile> profile;
    tbb::parallel_invoke(
        [&] {
          if (!layout_.verify_folder.empty())
            catalog = GoldenCatalog::Load(layout_.verify_folder, context->clock, findings.warnings);
        },
        [&] {
          const StageClock::Scope reading(context->clock, Stage::kProfile);
          if (!layout_.profile.empty()) profile = Profile::Read(layout_.profile);
        },
        [&] { listing = DumpListing::List(layout_.dump_folders, context->clock, std::move(listings)); });
    if (!listing) return Forward(listing);
    if (!catalog) return Forward(catalog);
    inputs_.listing = std::move(*listing);
    for (const Directory& folder : inputs_.listing.Directories()) findings.inputs.push_back({"dumps", folder.Path()});
    if (!layout_.verify_folder.empty()) {
      inputs_.catalog = std::make_unique<GoldenCatalog>(std::move(*catalog));
      findings.inputs.push_back({"goldens", layout_.verify_folder});
    }
    if (!profile)
      findings.warnings.push_back("no execution times, because the profile is broken: " + profile.error().message);
    if (profile && !layout_.profile.empty()) {
      profile_ = std::move(*profile);
      findings.inputs.push_back({"profile", layout_.profile});
    }
    inputs_.program->SetPath(layout_.program);
    inputs_.task_graph->SetPath(layout_.task_graph);
    return {};
  }

  Plan Group() override {
    inputs_.listing.GroupByCallop(context->clock);
    if (sighting.execution == 0) sighting = inputs_.listing.Sighted();
    const StageClock::Scope linking(context->clock, Stage::kLinkIndex);
    tbb::parallel_invoke([&] { run_.records = LargeVector<TileRecord>(inputs_.listing.Size()); },
                         [&] {
                           if (!inputs_.catalog) return;
                           inputs_.matcher =
                               std::make_unique<GoldenMatcher>(*inputs_.catalog, inputs_.listing, *inputs_.program);
                         });
    if (inputs_.matcher && !layout_.program.empty()) ReadProgramIfMatchingNeedsIt();
    input_errors_.emplace(inputs_, context->io);
    merger_.emplace(inputs_, run_.records, *context);
    if (observer_ != nullptr) observer_->Prepared(inputs_);
    return {inputs_.listing.Size(), 2 * inputs_.listing.MeanFileSize()};
  }

  std::vector<FilePart> FilesOf(size_t begin, size_t end) const override { return forecast_.FilesOf(begin, end); }

  void Map(Item& item) override {
    if (!IsMerged(item.number)) MapTogether({&item, 1});
  }

  uint64_t LikelyBytesOf(size_t item) const override { return 2 * LikelySizeOfDump(item); }

  void MapTogether(std::span<Item> items) override {
    std::vector<TileToLoad> tiles;
    tiles.reserve(items.size());
    for (Item& item : items) {
      // Other threads wrote these, long ago.
      const std::string_view name = inputs_.listing[item.number].name;
      Prefetch(name.data(), name.size());
      Prefetch(&run_.records[item.number], sizeof(TileRecord));
      tiles.push_back({item.number, LikelySizeOfDump(item.number), &item.mapped.emplace<LoadedTile>()});
    }
    LoadTogether(inputs_, tiles, context->io);
    for (size_t i = 0; i < items.size(); ++i) {
      LoadedTile& tile = *tiles[i].tile;
      sizes_.Note(inputs_.listing[items[i].number].parsed, tile.dump ? tile.dump->file->Content().size() : 0);
      if (!items[i].is_again && IsToMerge(items[i].number, tile)) merger_->LoadPartOfWhole(tile);
      items[i].bytes_read = tile.bytes_read;
    }
  }

  void DecodeAndPair(Item& item) override {
    if (IsMerged(item.number)) return item.pairs.push_back(merger_->PairOf(run_.MergedAt(item.number)));
    auto& tile = std::any_cast<LoadedTile&>(item.mapped);
    Pair& pair = item.pairs.emplace_back(MadeBy{[&] { return PairOfTile(inputs_, item.number, tile); }});
    if (tile.golden) {
      pair.golden.emplace(*tile.golden);
      pair.uncovered = tile.golden_left_over;
    } else {
      pair.golden.error() = *tile.obstacle;
    }
    if (tile.of_whole && !tile.goldens_agree.has_value()) pair.manner.twin = &*tile.of_whole;
    if (tile.tested) pair.tested.emplace(*tile.tested);
    pair.manner.circumstances.inherited_error = [this, number = item.number] {
      return inputs_.listing[number].parsed.operand.is_output ? input_errors_->Before(number) : UnknownInheritedError();
    };
    if (const Golden* golden = tile.match.golden; golden != nullptr && golden->is_output)
      pair.labels.kernel->opcode = golden->opcode;
  }

  void AddExecTimes(Item& item) override {
    std::optional<TaskLabels>& task = item.pairs.front().labels.task;
    if (!task) return;
    const DumpHeader& header = std::any_cast<LoadedTile&>(item.mapped).dump->header;
    if (const ProfiledTask* profiled = profile_ ? profile_->Find(header.core, header.task_id, task->seq) : nullptr) {
      task->execution = {profiled->start, profiled->end};
    } else if (header.exec_end != 0) {
      task->execution = {header.exec_start, header.exec_end};  // the oldest output dumps carry their own
    }
  }

  void Compared(Item& item, const Rows& rows) override {
    const Row& row = rows.front();
    if (IsMerged(item.number)) return NoteMerged(run_.merged[item.number - run_.records.size()], row, item);
    const auto& tile = std::any_cast<LoadedTile&>(item.mapped);
    const Comparison* comparison = row.compared ? &*item.comparisons.front() : nullptr;
    const DumpName& name = inputs_.listing[item.number].parsed;
    input_errors_->Note(item.number, row);
    if (tile.dump) run_.records[item.number] = RecordOf(tile, name, row, layouts_);
    if (IsToMerge(item.number, tile)) item.bytes_read += merger_->Offer(tile, comparison, row);
    merger_->NoteComplete(item.number);
    if (observer_ != nullptr) observer_->TileDone(tile, comparison, row);
  }

  void Ordered(size_t item) override { merger_->Collect(item); }

  size_t Merge() override {
    run_.merged = merger_->Finish();
    return run_.merged.size();
  }

  Review Conclude(std::span<const HeldRow> held) override {
    if (!inputs_.catalog) return {};
    Review review;
    std::optional<std::string> sign;
    tbb::parallel_invoke([&] { inputs_.catalog->CloseFiles(); },
                         [&] { review.absent.goldens = std::ssize(inputs_.matcher->Missing()); },
                         [&] { sign = SignOfOtherCompilation(inputs_, run_.records, context->io); });
    for (const DumpFolder& folder : layout_.dump_folders) {
      if (folder.device) review.absent.devices.insert(*folder.device);
    }
    if (sign) {
      DisownGoldens(*sign, held, review);
      return review;
    }
    has_own_goldens_ = true;
    if (std::ranges::any_of(held, [](const HeldRow& row) { return row.state == ValueState::kWrong; })) {
      review.flow = DataflowOf(run_, sources_.emplace(run_), graphed_devices_);
    }
    return review;
  }

  void Describe(Tracing& tracing, std::span<const HeldRow> held) override {
    if (sources_) sources_->Describe(tracing, graphed_devices_);
    tbb::parallel_invoke(
        [&] {
          if (has_own_goldens_) findings.timelines = TimelinesOf(run_, tracing, held);
        },
        [&] {
          ForEachInParallel(std::min(tracing.causes.size(), kMostCausesPictured), 1, [&](size_t number) {
            tracing.causes[number].map =
                std::make_shared<TileMap>(TileMapAround(run_, tracing, tracing.roots[number].front()));
          });
        });
    if (observer_ != nullptr) observer_->Traced(run_, tracing);
    WarnOfEarlierPasses();
    inputs_.program->NoteUse("program", kLossOfProgram, findings);
    inputs_.task_graph->NoteUse("tasks", "task dependencies are not known, because their file is broken", findings);
  }

  std::optional<std::vector<size_t>> KinOf(size_t item) const override {
    return KinOfTile(inputs_.listing, run_.records, item);
  }

  // A merged tensor is never built, so this reloads its worst tile.
  std::optional<TensorPair> Reload(const Row& row) override {
    if (!IsMerged(row.item)) return Source::Reload(row);
    const MergedTensor& tensor = run_.MergedAt(row.item);
    if (tensor.wrong_items.empty()) return std::nullopt;
    const std::set<size_t> wrong(tensor.wrong_items.begin(), tensor.wrong_items.end());
    const Rule rule = merger_->RulingFor(tensor.name, *tensor.golden, tensor.header).rule;
    std::optional<TensorPair> worst;
    double largest = -1;
    for (const Piece& piece : tensor.pieces) {
      const Result<TensorPair> pair = wrong.contains(piece.item) ? merger_->LoadPiecePair(tensor, piece) : Fail("");
      if (!pair) continue;
      const Statistics statistics = Measure(pair->golden.view, pair->tested.view, rule.test);
      const double error = rule.WrongNonFinite(statistics) > 0 ? HUGE_VAL : static_cast<double>(statistics.max_abs);
      if (error > std::exchange(largest, std::max(largest, error)))
        worst = TensorPair{pair->golden, pair->tested, rule, piece.box.offset};
    }
    return worst;
  }

 private:
  bool IsMerged(size_t item) const { return item >= run_.records.size(); }

  size_t LikelySizeOfDump(size_t item) const {
    const ListedDump& dump = inputs_.listing[item];
    return dump.size > 0 ? dump.size : sizes_.SizeOf(dump.parsed);
  }

  // Now all threads can share that work. Later they would wait for the first one that needs it.
  void ReadProgramIfMatchingNeedsIt() const {
    std::atomic<bool> is_needed = false;
    ForEachInParallel(inputs_.listing.Size(), 1024, [&](size_t item) {
      const ListedDump& dump = inputs_.listing[item];
      if (!is_needed && dump.on_pattern && !inputs_.matcher->Lookup().MayBePlaced(dump.parsed)) is_needed = true;
    });
    if (is_needed) inputs_.program->Get();
  }

  bool IsToMerge(size_t item, const LoadedTile& tile) const {
    return tile.tested && inputs_.listing[item].parsed.operand.is_output && !tile.match.IsUntouched();
  }

  void NoteMerged(MergedTensor& tensor, const Row& row, Item& item) {
    item.bytes_read = tensor.bytes_read;
    tensor.sum.reset();
    tensor.state = StateOf(row);
    tensor.symptom = row.diagnosis.symptom;
    if (row.compared)
      tensor.largest_error =
          row.figures->UnsharedNonFinite() > 0 ? HUGE_VALF : static_cast<float>(row.figures->max_abs);
    if (observer_ != nullptr) observer_->MergedDone(tensor, row, *merger_);
  }

  // A failure against goldens that are not the dumps' own says nothing about the device.
  void DisownGoldens(const std::string& sign, std::span<const HeldRow> held, Review& review) {
    const std::string message = fmt::format(
        "{}: the goldens are of another compilation than the dumps, which numbered the raw tensors "
        "differently ({}); save goldens and dumps in one run",
        layout_.verify_folder, sign);
    if (observer_ != nullptr && observer_->KeepsFailures()) return findings.warnings.push_back(message);
    for (const HeldRow& row : held) {
      if (row.is_wrong)
        review.withdrawn[row.item] = {ObstacleKind::kOtherCompilation, "this may be the golden of another tensor"};
    }
    troubles.push_back(Pair::OfRun("goldens", {ObstacleKind::kDamaged, message}, "|goldens"));
  }

  void WarnOfEarlierPasses() {
    const auto count = std::ranges::count_if(run_.records, [](const TileRecord& tile) {
      return tile.state > ValueState::kNotCompared && tile.golden->tie == GoldenTie::kEarlierPass;
    });
    if (count == 0) return;
    findings.warnings.push_back(
        fmt::format("{}: where the interpreter gave up, {} dump{} compared with goldens of an earlier pass",
                    layout_.verify_folder, count, count == 1 ? " was" : "s were"));
  }

  RunLayout layout_;
  VerifyObserver* observer_;
  RunInputs inputs_;
  DumpedRun run_{inputs_};
  FileForecast forecast_{inputs_};
  SizeForecast sizes_;
  std::optional<Profile> profile_;
  RawLayouts layouts_;
  std::optional<InputErrors> input_errors_;
  std::optional<MergedTensors> merger_;
  bool has_own_goldens_ = false;
  std::optional<CauseSources> sources_;  // only if something is wrong
  std::set<std::optional<int64_t>> graphed_devices_;
};

}  // namespace

std::unique_ptr<Source> MakeVerifySource(RunLayout layout, VerifyObserver* observer) {
  return std::make_unique<VerifySource>(std::move(layout), observer);
}

}  // namespace dumpdiff
