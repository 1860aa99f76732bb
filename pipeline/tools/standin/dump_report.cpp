#include "pipeline/tools/standin/script_reports.h"

#include <algorithm>

#include "compare/measure.h"
#include "formats/io/output_file.h"
#include "formats/pypto/profile.h"
#include "pipeline/engine/flow.h"
#include "pipeline/judge/piece_sum.h"
#include "pipeline/sources/passes/saved_phases.h"
#include "pipeline/sources/pypto/verify_source.h"
#include "pipeline/tools/standin/dump_report_cells.h"
#include "pipeline/tools/standin/side_files.h"

namespace dumpdiff {
namespace {

struct ReportedTile {
  ScriptCells cells;
  bool unreadable = false;
  uint64_t time_stamp = 0;
  Operand operand;
  int64_t exec_time = 0;
  int64_t golden_raw_magic = INT64_MAX;
  Shape offset;

  auto ByTime() const { return std::tie(unreadable, time_stamp, operand); }
  auto ByExecution() const { return std::tie(unreadable, exec_time, time_stamp, golden_raw_magic, offset); }
};

// The reason for a skip in the script's words, or in ours for what the script does not notice.
std::string ScriptSkipReason(const Row& row, const PyptoType& type) {
  using enum ObstacleKind;
  const auto is_among = [&](std::initializer_list<ObstacleKind> kinds) {
    return std::ranges::count(kinds, row.obstacle) > 0;
  };
  if (is_among({kNoGoldens, kNoGolden, kInterpreterGaveUp, kUsedInPlace, kUntouched})) return "verify file not exist";
  if (is_among({kNoWholeGolden, kGoldenFileNotFound, kEmptyValidShape, kEmptyDump, kRanksDiffer, kShapesDiffer})) {
    return "verify file not exist or shape mismatch";
  }
  return row.obstacle == kUnsupportedType && !type.element ? fmt::format("unsupported dtype: {}", type.name)
                                                           : row.reason;
}

ScriptForm FormOfDumps(const DumpListing& listing) {
  for (size_t item = 0; item < listing.Size(); ++item) {
    const Result<DumpHeader> header = ReadDumpHeader(listing.DirectoryOf(item), listing[item].name);
    if (header) return header->generation == 4 ? ScriptForm::kAugust : ScriptForm::kJune;
  }
  return ScriptForm::kJune;
}

std::string DumpReportName(ScriptForm form, const std::string& verify_path) {
  const std::string pass = "CodegenPreproc";
  if (form == ScriptForm::kJune)
    return fmt::format("verify_task_result_cmp~{}~{}.csv", pass, UnixMicroseconds() / 1000000);
  const auto numbers = PassNumbersBeside(verify_path);
  const std::string prefix = numbers.contains(pass) ? fmt::format("Pass_{:02}_", numbers.at(pass)) : "";
  return fmt::format("verify_task_result_cmp~{}{}~{}.csv", prefix, pass, UnixMicroseconds());
}

class DumpReportWriter : public VerifyObserver {
 public:
  DumpReportWriter(std::string dump_path, std::string verify_path)
      : dump_path_(std::move(dump_path)), verify_path_(std::move(verify_path)) {}

  bool KeepsFailures() const override { return true; }

  void Prepared(const RunInputs& inputs) override {
    inputs_ = &inputs;
    form_ = FormOfDumps(inputs.listing);
    cells_.emplace(form_, inputs.catalog.get());
    path_ = JoinPath(verify_path_, DumpReportName(form_, verify_path_));
    tiles_.resize(inputs.listing.Size());
  }

  void TileDone(const LoadedTile& tile, const Comparison* comparison, const Row& row) override {
    const size_t item = row.item;
    const ListedDump& listed = inputs_->listing[item];
    const std::string data_name =
        std::string(listed.name.substr(0, listed.name.size() - kDumpExtension.size())) + ".data";
    const std::string data_path = inputs_->listing.DirectoryOf(item).PathOf(data_name);
    ReportedTile& reported = tiles_[item];
    if (!tile.dump) {
      reported = {cells_->OfUnreadable(data_path), true};
      return AddScriptVerdict(form_, "ERROR", row.reason, reported.cells);
    }
    WriteFile(data_path, AsText(tile.dump->Payload()));
    const DumpHeader& header = tile.dump->header;
    const Ticks execution = row.task->execution.value_or(Ticks{});
    reported = {cells_->OfTile(tile, listed.parsed, row, data_path), false, header.time_stamp, listed.parsed.operand,
                listed.parsed.operand.is_output ? execution.end : execution.start};
    reported.offset = header.offset;
    if (tile.match.golden != nullptr) {
      const Result<IndexRow> index_row = inputs_->catalog->Index().RowAt(tile.match.golden->position);
      if (index_row) reported.golden_raw_magic = index_row->Integer(IndexColumn::kRawMagic).value_or(INT64_MAX);
    }
    if (comparison == nullptr) {
      if (inputs_->catalog || row.verdict == Verdict::kError) AddUncompared(row, header, reported.cells);
      return;
    }
    AddScriptResult(form_, comparison->ruling.rule, *row.figures, reported.cells);
    if (row.verdict != Verdict::kFail) return;
    WriteDetailFile(path_, data_name,
                    FindDetails(tile.golden->view, tile.tested->view, comparison->ruling.rule, comparison->statistics));
  }

  void MergedDone(const MergedTensor& tensor, const Row& row, MergedTensors& merger) override {
    const std::string data_name = RawFileName(tensor);
    const std::string data_path = JoinPath(dump_path_, data_name);
    if (Status written = WriteRawDataFile(data_path, tensor, merger); !written)
      warnings_.push_back(written.error().message);
    ScriptCells& cells = merged_.emplace_back(cells_->OfMerged(tensor, data_path));
    if (!row.compared) return AddUncompared(row, tensor.header, cells);
    const Rule rule = ResolveRule({}, *tensor.golden->type->element, *tensor.header.type->element);
    AddScriptResult(form_, rule, *row.figures, cells);
    if (row.verdict == Verdict::kFail) WriteDetailFile(path_, data_name, MergedDetails(tensor, rule, merger));
  }

  ScriptReport Write(RunSummary summary) {
    std::stable_sort(tiles_.begin(), tiles_.end(),
                     [](const auto& a, const auto& b) { return a.ByTime() < b.ByTime(); });
    std::vector<std::string_view> columns = ScriptColumns(Rows());
    if (form_ == ScriptForm::kAugust) {
      std::stable_sort(tiles_.begin(), tiles_.end(),
                       [](const auto& a, const auto& b) { return a.ByExecution() < b.ByExecution(); });
      columns.insert(columns.begin(), "NO.");
    }
    std::vector<ScriptCells> rows = Rows();
    for (size_t i = 0; i < rows.size(); ++i) rows[i].emplace_back("NO.", std::to_string(i + 1));
    ReplaceFile(path_, ScriptCsv(columns, rows));
    summary.warnings.insert(summary.warnings.end(), warnings_.begin(), warnings_.end());
    return {path_, std::move(summary)};
  }

 private:
  void AddUncompared(const Row& row, const DumpHeader& header, ScriptCells& cells) const {
    AddScriptVerdict(form_, NameOf(row.verdict), ScriptSkipReason(row, *header.type), cells);
  }

  // Where the script would overwrite an earlier file, the name gets ~2, ~3 and so on.
  std::string RawFileName(const MergedTensor& tensor) {
    std::string stem =
        fmt::format("raw_{}_{}_{}", tensor.header.raw_magic, tensor.header.type->name, cells_->Flag(tensor.operand));
    for (const LoopValue& loop : tensor.header.loops) stem += fmt::format("_{}", loop.value);
    const int uses = ++raw_file_stems_[stem];
    return uses == 1 ? stem + ".data" : fmt::format("{}~{}.data", stem, uses);
  }

  static Details MergedDetails(const MergedTensor& tensor, const Rule& rule, MergedTensors& merger) {
    Details details;
    for (const Piece& piece : tensor.pieces) {
      const Result<TensorPair> pair = merger.LoadPiecePair(tensor, piece);
      if (!pair) continue;  // writing the raw file has warned of it
      const TensorView& golden = pair->golden.view;
      Details found = FindDetails(golden, pair->tested.view, rule, Measure(golden, pair->tested.view, rule.test));
      for (const auto kind : {&Details::over_tolerance, &Details::nonfinite}) {
        PlaceOffenders(piece.box, tensor.RawShape(), found.*kind);
        MergeOffenders(found.*kind, kScriptDetailRows, details.*kind);
      }
    }
    return details;
  }

  std::vector<ScriptCells> Rows() const {
    std::vector<ScriptCells> rows;
    rows.reserve(tiles_.size() + merged_.size());
    for (const ReportedTile& tile : tiles_) rows.push_back(tile.cells);
    rows.insert(rows.end(), merged_.begin(), merged_.end());
    return rows;
  }

  std::string dump_path_;
  std::string verify_path_;
  std::string path_;
  const RunInputs* inputs_ = nullptr;
  ScriptForm form_ = ScriptForm::kJune;
  std::optional<DumpReportCells> cells_;
  std::vector<ReportedTile> tiles_;  // by item
  std::vector<ScriptCells> merged_;
  std::map<std::string, int> raw_file_stems_;
  std::vector<std::string> warnings_;
};

// Unlike `verify`, the script takes goldens only from where it is told to, and goes on if there are none.
RunLayout ScriptLayout(const std::string& dump_path, const std::string& verify_path) {
  RunLayout layout = OrRefuse(FindRunLayout({.dumps = dump_path, .verify = verify_path}));
  layout.warnings.clear();
  layout.verify_folder = verify_path;
  if (!verify_path.empty() && !PathExists(JoinPath(verify_path, kIndexFileName))) {
    layout.warnings.push_back(fmt::format("no goldens: looked for {}", JoinPath(verify_path, kIndexFileName)));
    layout.verify_folder.clear();
  }
  const std::string three_steps_up = JoinPath(ParentPath(ParentPath(dump_path)), kProfileFileName);
  if (layout.profile.empty() && PathExists(three_steps_up)) layout.profile = three_steps_up;
  return layout;
}

}  // namespace

ScriptReport WriteDumpReport(const std::string& dump_path, const std::string& verify_path) {
  DumpReportWriter writer(dump_path, verify_path);
  StageClock clock;
  const Judge judge({.offenders = 0, .diagnose = false}, clock);
  return writer.Write(RunFlow(MakeVerifySource(ScriptLayout(dump_path, verify_path), &writer), {judge, clock}));
}

}  // namespace dumpdiff
