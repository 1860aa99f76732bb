#include "pipeline/output/single_night.h"

#include <algorithm>
#include <map>
#include <set>

#include "formats/io/zstd_frames.h"
#include "formats/text/csv_reader.h"
#include "formats/text/strings.h"
#include "pipeline/history/night_rows.h"
#include "pipeline/model/row.h"

namespace dumpdiff {
namespace {

class ResultReader {
 public:
  explicit ResultReader(const ResultFacts& facts) : facts_(facts) {}

  Status Read(std::string_view line) {
    if (++line_number_ == 1) line = WithoutBom(line);
    if (Trim(line).empty()) return {};
    if (!SplitCsvLine(line, ',', cells_)) return Fail("line {}: a quote is left open", line_number_);
    if (width_ == 0) return ReadHeader();
    if (cells_.size() != width_) return Fail("line {} has {} cells, not {}", line_number_, cells_.size(), width_);
    const std::string_view verdict = Cell(kVerdict);
    if (verdict != "PASS" && verdict != "FAIL" && verdict != "SKIP" && verdict != "ERROR") {
      return Fail("line {}: '{}' is no verdict", line_number_, verdict);
    }
    if (Cell(kInformational).empty()) AddRow(verdict);
    return {};
  }

  Result<std::vector<RunHistory>> Finish() {
    if (rows_ != facts_.rows) return Fail("it has {} rows, but summary.json counts {}", rows_, facts_.rows);
    std::set<std::string> without_npu;  // each folder of such a case, and each end of its path
    for (std::string_view warning : facts_.warnings) {
      constexpr std::string_view kGpuDecides = ": there is no npu_out, so gpu_out decides";
      if (!warning.ends_with(kGpuDecides)) continue;
      for (warning.remove_suffix(kGpuDecides.size()); !warning.empty(); TakeUntil('/', warning))
        without_npu.emplace(warning);
      without_npu.insert(".");
    }
    std::vector<RunHistory> histories;
    for (auto& [identity, run] : runs_) {
      const int64_t devices = without_npu.contains(run.name) ? 0 : std::ssize(run.devices);
      histories.push_back({identity,
                           run.name,
                           {run.kernels},
                           CompressFrame(run.keys),
                           {{1, facts_.started, 0, devices, false, run.rows.Pack()}}});
    }
    return histories;
  }

 private:
  enum Column {
    kRun,
    kDevice,
    kName,
    kKey,
    kKind,
    kVerdict,
    kInformational,
    kWaived,
    kSuspect,
    kOperand,
    kStart,
    kEnd,
    kSymptom,
    kSince,
    kMae,
    kMaxAbs,
    kNonFinite,
    kTestedAbsMean,
    kUncovered
  };
  static constexpr std::array<std::string_view, 19> kNames = {
      "run",       "device",          "name",       "key",      "kind",    "verdict",       "informational", "waived",
      "suspect",   "operand",         "exec_start", "exec_end", "symptom", "failing_since", "mae",           "max_abs",
      "nonfinite", "tested_abs_mean", "uncovered"};

  struct ReadRun {
    std::string name;
    std::string keys;
    NightRows rows;
    uint64_t kernels = 0;
    std::set<std::string> devices;
  };

  std::string_view Cell(Column column) const { return cells_[places_[column]]; }
  std::string Text(Column column) const { return Printable(CsvCellText(Cell(column))); }
  double Number(Column column) const { return ParseDouble(Cell(column)).value_or(0); }

  Status ReadHeader() {
    width_ = cells_.size();
    for (size_t column = 0; column < kNames.size(); ++column) {
      places_[column] = std::find(cells_.begin(), cells_.end(), kNames[column]) - cells_.begin();
      if (places_[column] == width_) return Fail("there is no column '{}'", kNames[column]);
    }
    return {};
  }

  void AddRow(std::string_view verdict) {
    ++rows_;
    const std::string whole_key = Text(kKey);
    std::string_view key = whole_key;
    const std::string identity(TakeUntil('|', key));
    const bool is_compared = verdict == "PASS" || verdict == "FAIL";
    if (!is_compared && (key == "run" || key == "|goldens")) return;  // these concern the run as a whole
    ReadRun& run = runs_[identity];
    if (run.keys.empty()) run.name = Text(kRun);
    run.keys.append(key) += '\n';
    if (Cell(kKind) == "tile") run.kernels += KernelMarkOf(Cell(kName));
    if (Cell(kKind) == "tile" || !Cell(kMae).empty()) run.devices.emplace(Cell(kDevice));
    RowState state = !is_compared            ? RowState::kNotCompared
                     : Cell(kSuspect) == "1" ? RowState::kSuspect
                                             : RowState::kPass;
    if (verdict == "FAIL") {
      state = Cell(kWaived).empty() ? RowState::kFail : RowState::kWaived;
      const ErrorSize size{Number(kMae), Number(kMaxAbs), Number(kNonFinite)};
      // A failure of a night that had no baseline of its own has no date but the night's.
      const Failure failure{Text(kSymptom), Cell(kSince).empty() ? facts_.started : Text(kSince),  size,
                            size,           Cell(kNonFinite).empty() ? 0 : Number(kTestedAbsMean), Number(kUncovered)};
      run.rows.failures[run.rows.states.size()] = failure.Line();
    }
    const Ticks ticks{ParseInteger(Cell(kStart)).value_or(0), ParseInteger(Cell(kEnd)).value_or(0)};
    run.rows.AddRow(state, ErrorCode(Number(kMae)), Cell(kOperand) == "output0" ? TicksCode(ticks.Length()) : 0);
  }

  const ResultFacts& facts_;
  std::map<std::string, ReadRun> runs_;  // by identity
  std::vector<std::string_view> cells_;
  std::array<size_t, kNames.size()> places_{};
  size_t width_ = 0;
  int64_t line_number_ = 0;
  int64_t rows_ = 0;
};

}  // namespace

Result<std::vector<RunHistory>> HistoryOfResults(Bytes results, const ResultFacts& facts) {
  ResultReader reader(facts);
  const Status read = ForEachCompressedLine(results, [&](std::string_view line) { return reader.Read(line); });
  return read ? reader.Finish() : Forward(read);
}

}  // namespace dumpdiff
