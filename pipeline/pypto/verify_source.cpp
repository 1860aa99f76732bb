#include "pipeline/pypto/verify_source.h"

#include <tbb/parallel_invoke.h>

#include "formats/pypto/profile.h"
#include "pipeline/trace/trace.h"

namespace dumpdiff {
namespace {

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
    if (inputs_.catalog) inputs_.matcher = std::make_unique<GoldenMatcher>(*inputs_.catalog, inputs_.listing);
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
      comparison = judge.Compare(*tile.golden, *tile.tested, SubjectOf(tile, row), row);
      row.uncovered = tile.golden_left_over;
    } else if (tile.obstacle == Obstacle::kDamaged) {
      row.SetError(tile.reason);
    } else {
      row.Skip(tile.reason);
      if (tile.tested) judge.Describe(*tile.tested, row);
    }
    const Comparison* compared = row.compared ? &*comparison : nullptr;
    const bool is_output = inputs_.listing[item].parsed.operand.is_output;
    if (tile.dump) records_[item] = RecordOf(tile, is_output, row);
    if (tile.tested && is_output) merger_->Offer(item, tile, compared, row, judge);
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
    TraceRun({inputs_, records_, merged_}, held, summary);
  }

  // Of a merged tensor, its first wrong tile.
  std::optional<TensorPair> Reload(const Row& row, const Judge& judge) override {
    if (row.item < records_.size()) {
      const LoadedTile tile = LoadTileAndGolden(inputs_, row.item, judge.Options().io);
      return tile.golden ? std::optional(TensorPair{*tile.golden, *tile.tested}) : std::nullopt;
    }
    const MergedTensor& tensor = merged_[row.item - records_.size()];
    for (const Piece& piece : tensor.pieces) {
      if (tensor.wrong_items.empty() || piece.item != tensor.wrong_items.front()) continue;
      if (Result<TensorPair> pair = merger_->LoadPiecePair(*tensor.golden, piece, judge.Options().io)) return *pair;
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
    const ListedDump& listed = inputs_.listing[item];
    row.device = inputs_.listing.DeviceOf(item);
    row.name = listed.name;
    row.kind = RowKind::kTile;
    const std::string device = row.device ? std::to_string(*row.device) : "";
    if (!tile.dump) {
      row.key = fmt::format("{}|{}", device, listed.name);
      return;
    }
    const DumpHeader& header = tile.dump->header;
    row.dtype = header.type->Label();
    row.shape = tile.box.extent;
    row.task = {header.callop, header.TaskWithoutFlags(), listed.parsed.seq,
                header.core,   header.func_hash,          OperandText(listed.parsed.operand),
                header.offset, LoopsText(header.loops),   ExecutionOf(header, listed.parsed.seq)};
    const Golden* golden = tile.match.golden;
    row.kernel = {header.func_hash, std::string(golden != nullptr && golden->is_output ? golden->opcode : "")};
    row.key = fmt::format("{}|{}|{}|{}|{}|{}", device, header.callop, header.raw_magic, row.task->operand,
                          ShapeText(header.offset),
                          header.loops.size() > 1 ? LoopsText(SortedByName(header.loops)) : row.task->loops);
  }

  Subject SubjectOf(const LoadedTile& tile, const Row& row) const {
    const Golden& golden = *tile.match.golden;
    const Golden* whole = golden.symbol.empty() ? inputs_.catalog->WholeTensor(golden.raw_magic) : nullptr;
    return {row.name,
            (whole != nullptr ? *whole : golden).symbol,
            {golden.is_output ? "COPY_OUT" : "", golden.opcode},
            tile.dump->header.func_hash};
  }

  RunLayout layout_;
  VerifyObserver* observer_;
  RunInputs inputs_;
  std::optional<Profile> profile_;
  std::vector<TileRecord> records_;  // by item
  std::optional<MergedTensors> merger_;
  std::vector<MergedTensor> merged_;
};

}  // namespace

std::unique_ptr<Source> MakeVerifySource(RunLayout layout, VerifyObserver* observer) {
  return std::make_unique<VerifySource>(std::move(layout), observer);
}

}  // namespace dumpdiff
