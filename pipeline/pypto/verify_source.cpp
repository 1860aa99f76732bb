#include "pipeline/pypto/verify_source.h"

#include <tbb/parallel_invoke.h>

#include "formats/pypto/profile.h"
#include "pipeline/pypto/other_compilation.h"
#include "pipeline/pypto/tile_labels.h"
#include "pipeline/trace/trace.h"

namespace dumpdiff {
namespace {

template <typename Content>
void NoteUseOf(const OptionalInput<Content>& input, std::string what, const std::string& loss, RunSummary& summary) {
  if (input.WasUsed()) summary.inputs.push_back({std::move(what), input.Path()});
  if (const std::optional<std::string> problem = input.Problem()) summary.warnings.push_back(loss + *problem);
}

class VerifySource : public Source {
 public:
  VerifySource(RunLayout layout, VerifyObserver* observer) : layout_(std::move(layout)), observer_(observer) {}

  std::string Name() const override { return layout_.name; }

  Result<Plan> Prepare(const Judge& judge, RunSummary& summary) override {
    summary.warnings = layout_.warnings;
    if (Status loaded = LoadInputs(judge.Clock(), summary.warnings); !loaded) return Forward(loaded);
    for (const Directory& folder : inputs_.listing.Directories()) summary.inputs.push_back({"dumps", folder.Path()});
    if (inputs_.catalog) summary.inputs.push_back({"goldens", layout_.verify_folder});
    if (profile_) summary.inputs.push_back({"profile", layout_.profile});
    const StageClock::Scope linking(judge.Clock(), Stage::kLinkIndex);
    inputs_.program->SetPath(layout_.program);
    inputs_.task_graph->SetPath(layout_.task_graph);
    if (inputs_.catalog) {
      inputs_.matcher = std::make_unique<GoldenMatcher>(*inputs_.catalog, inputs_.listing, *inputs_.program);
    }
    records_.resize(inputs_.listing.Size());
    merger_.emplace(inputs_, records_);
    if (observer_ != nullptr) observer_->Prepared(inputs_);
    return Plan{inputs_.listing.Size(), 2 * inputs_.listing.MeanFileSize()};
  }

  uint64_t Compare(size_t item, const Judge& judge, std::vector<Row>& rows) override {
    LoadedTile tile = LoadTileAndGolden(inputs_, item, judge.Options().io);
    Row& row = rows.emplace_back();
    Label(item, tile, row);
    std::optional<Comparison> comparison;
    if (tile.golden) {
      comparison = judge.Compare(*tile.golden, *tile.tested, SubjectOfTile(inputs_, tile, row), row);
      row.uncovered = tile.golden_left_over;
    } else if (tile.obstacle == Obstacle::kDamaged) {
      row.SetError(tile.reason);
    } else {
      tile.exempt ? row.Exempt(tile.reason) : row.Skip(tile.reason);
      if (tile.tested) judge.Describe(*tile.tested, row);
    }
    const Comparison* compared = row.compared ? &*comparison : nullptr;
    const DumpName& name = inputs_.listing[item].parsed;
    if (tile.dump) records_[item] = RecordOf(tile, name, row, layouts_);
    if (tile.tested && name.operand.is_output && !tile.match.IsUntouched()) {
      merger_->Offer(item, tile, compared, row, judge);
    }
    if (observer_ != nullptr) observer_->TileDone(item, tile, compared, row);
    return tile.bytes_read;
  }

  void Collect(size_t item) override { merger_->Collect(item); }

  void Finish(const Judge& judge, std::vector<Row>& held, RunSummary& summary) override {
    merged_ = merger_->Finish(judge, summary.bytes_read);
    for (const MergedTensor& tensor : merged_) {
      if (observer_ != nullptr) observer_->MergedDone(tensor, *merger_);
      if (inputs_.catalog) held.push_back(tensor.row);
    }
    if (!inputs_.catalog) return;
    if (judge.Options().only.empty()) summary.counts.missing = std::ssize(inputs_.matcher->Missing());
    if (const std::optional<std::string> sign = SignOfOtherCompilation(inputs_, records_, judge)) {
      DisownGoldens(*sign, held, summary);
    } else {
      TraceRun({inputs_, records_, merged_}, held, summary);
    }
    WarnOfEarlierPasses(summary.warnings);
    NoteUseOf(*inputs_.program, "program", "no source lines, because the program is broken: ", summary);
    NoteUseOf(*inputs_.task_graph, "tasks", "task dependencies are not known, because their file is broken: ", summary);
  }

  // A merged tensor is never built, so this reloads its first wrong tile.
  std::optional<TensorPair> Reload(const Row& row, const Judge& judge) override {
    if (row.item < records_.size()) {
      const LoadedTile tile = LoadTileAndGolden(inputs_, row.item, judge.Options().io);
      return tile.golden ? std::optional(TensorPair{*tile.golden, *tile.tested}) : std::nullopt;
    }
    const MergedTensor& tensor = merged_[row.item - records_.size()];
    for (const Piece& piece : tensor.pieces) {
      if (tensor.wrong_items.empty() || piece.item != tensor.wrong_items.front()) continue;
      if (Result<TensorPair> pair = merger_->LoadPiecePair(tensor, piece, judge.Options().io)) return *pair;
    }
    return std::nullopt;
  }

 private:
  Status LoadInputs(StageClock& clock, std::vector<std::string>& warnings) {
    Result<DumpListing> listing;
    Result<GoldenCatalog> catalog;
    Result<Profile> profile;
    tbb::parallel_invoke(
        [&] {
          if (!layout_.verify_folder.empty()) catalog = GoldenCatalog::Load(layout_.verify_folder, clock, warnings);
        },
        [&] {
          const StageClock::Scope reading(clock, Stage::kProfile);
          if (!layout_.profile.empty()) profile = Profile::Read(layout_.profile);
        },
        [&] { listing = DumpListing::List(layout_.dump_folders, clock); });
    if (!listing) return Forward(listing);
    if (!catalog) return Forward(catalog);
    inputs_.listing = std::move(*listing);
    if (!layout_.verify_folder.empty()) inputs_.catalog = std::make_unique<GoldenCatalog>(std::move(*catalog));
    if (!profile) warnings.push_back("no execution times, because the profile is broken: " + profile.error().message);
    if (profile && !layout_.profile.empty()) profile_ = std::move(*profile);
    return {};
  }

  std::optional<Ticks> ExecutionOf(const DumpHeader& header, int64_t seq) const {
    const ProfiledTask* task = profile_ ? profile_->Find(header.core, header.task_id, seq) : nullptr;
    if (task != nullptr) return Ticks{task->start, task->end};
    if (header.exec_end != 0) return Ticks{header.exec_start, header.exec_end};  // early G1 outputs carry their own
    return std::nullopt;
  }

  void Label(size_t item, const LoadedTile& tile, Row& row) const {
    LabelTile(inputs_.listing, item, tile, row);
    if (!tile.dump) return;
    row.task->execution = ExecutionOf(tile.dump->header, row.task->seq);
    const Golden* golden = tile.match.golden;
    row.kernel = {row.task->func_hash, std::string(golden != nullptr && golden->is_output ? golden->opcode : "")};
  }

  // A failure against goldens that are not the dumps' own says nothing about the device.
  void DisownGoldens(const std::string& sign, std::vector<Row>& held, RunSummary& summary) const {
    const std::string message = fmt::format(
        "{}: the goldens are of another compilation than the dumps, which numbered the raw tensors "
        "differently ({}); save goldens and dumps in one run",
        layout_.verify_folder, sign);
    if (observer_ != nullptr) return summary.warnings.push_back(message);
    for (Row& row : held) {
      if (!row.IsWrong()) continue;
      row = {.item = row.item,
             .device = row.device,
             .name = row.name,
             .kind = row.kind,
             .dtype = row.dtype,
             .shape = row.shape,
             .task = row.task,
             .key = row.key,
             .kernel = row.kernel};
      row.Skip("goldens of another compilation: this may be the golden of another tensor");
    }
    held.emplace_back(
            Row{.item = records_.size() + merged_.size(), .name = "goldens", .concerns_run = true, .key = "|goldens"})
        .SetError(message);
  }

  void WarnOfEarlierPasses(std::vector<std::string>& warnings) const {
    const auto count = std::count_if(records_.begin(), records_.end(), [](const TileRecord& tile) {
      return tile.state > TileState::kNotCompared && tile.golden->tie == GoldenTie::kEarlierPass;
    });
    if (count == 0) return;
    warnings.push_back(
        fmt::format("{}: where the interpreter gave up, {} dump{} compared with goldens of an earlier pass",
                    layout_.verify_folder, count, count == 1 ? " was" : "s were"));
  }

  RunLayout layout_;
  VerifyObserver* observer_;
  RunInputs inputs_;
  std::optional<Profile> profile_;
  RawLayouts layouts_;
  std::vector<TileRecord> records_;  // by item
  std::optional<MergedTensors> merger_;
  std::vector<MergedTensor> merged_;
};

}  // namespace

std::unique_ptr<Source> MakeVerifySource(RunLayout layout, VerifyObserver* observer) {
  return std::make_unique<VerifySource>(std::move(layout), observer);
}

}  // namespace dumpdiff
