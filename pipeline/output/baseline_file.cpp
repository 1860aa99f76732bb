#include "pipeline/output/baseline_file.h"

#include <algorithm>

#include "formats/io/input_file.h"
#include "formats/io/zstd_frames.h"
#include "formats/text/csv_reader.h"
#include "formats/text/strings.h"
#include "pipeline/output/columns.h"
#include "pipeline/output/reports.h"
#include "pipeline/output/result_folder.h"
#include "pipeline/output/stored_json.h"

namespace dumpdiff {
namespace {

struct BaselineFacts {
  std::string started;
  int64_t rows = 0;  // that count
};

Result<BaselineFacts> ReadBaselineFacts(const InputFile& file, const std::string& path) {
  // The callback drops what is not needed, and what is nested too deeply to be ours.
  const auto keep = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth <= 2; };
  const Json summary = Json::parse(AsText(file.Content()), keep, false);
  try {
    if (summary.at("tool") != "dumpdiff") return Fail("{} was not written by dumpdiff", path);
    const int format = summary.at("format");
    if (format > kResultFormat) return Fail("{} has format {}, which takes a newer dumpdiff", path, format);
    BaselineFacts facts{summary.at("timing").at("started")};
    for (const char* verdict : {"pass", "fail", "skip", "error"})
      facts.rows += summary.at("counts").at(verdict).get<uint32_t>();
    return facts;
  } catch (const Json::exception&) {
    return Fail("{} is damaged, or was not written by dumpdiff", path);
  }
}

class BaselineRowReader {
 public:
  explicit BaselineRowReader(Baseline& baseline) : baseline_(baseline) {}

  Status Read(std::string_view line) {
    if (++line_number_ == 1) line = WithoutBom(line);
    if (Trim(line).empty()) return {};
    if (!SplitCsvLine(line, ',', cells_)) return Fail("line {}: a quote is left open", line_number_);
    if (width_ == 0) return ReadHeader();
    if (cells_.size() != width_) return Fail("line {} has {} cells, not {}", line_number_, cells_.size(), width_);
    BaselineRow row{.verdict = Verdict::kPass,
                    .waived = !Cell(kWaived).empty(),
                    .suspect = Cell(kSuspect) == "1",
                    .mae = ParseDouble(Cell(kMae)).value_or(0)};
    while (NameOf(row.verdict) != Cell(kVerdict)) {
      if (row.verdict == Verdict::kError) return Fail("line {}: '{}' is no verdict", line_number_, Cell(kVerdict));
      row.verdict = static_cast<Verdict>(static_cast<int>(row.verdict) + 1);
    }
    row.ticks = Ticks{ParseInteger(Cell(kStart)).value_or(0), ParseInteger(Cell(kEnd)).value_or(0)}.Length();
    if (!Cell(kSince).empty()) {
      const auto [entry, added] = dates_.try_emplace(Printable(CsvCellText(Cell(kSince))), baseline_.dates.size());
      if (added) baseline_.dates.push_back(entry->first);
      row.since = entry->second;
    }
    if (!Cell(kInformational).empty()) return {};
    std::string key = Printable(CsvCellText(Cell(kKey)));
    BaselineRun& run = baseline_.runs[key.substr(0, key.find('|'))];
    run.had_dumps |= Cell(kKind) == NameOf(RowKind::kTile);
    run.rows.emplace(std::move(key), row);
    ++rows_;
    return {};
  }

  int64_t Rows() const { return rows_; }

 private:
  enum Column { kKey, kKind, kVerdict, kInformational, kWaived, kSuspect, kMae, kStart, kEnd, kSince };
  static constexpr std::array<std::string_view, 10> kNames = {
      column::kKey,     column::kKind, column::kVerdict,   column::kInformational, column::kWaived,
      column::kSuspect, column::kMae,  column::kExecStart, column::kExecEnd,       column::kFailingSince};

  std::string_view Cell(Column column) const { return cells_[places_[column]]; }

  Status ReadHeader() {
    width_ = cells_.size();
    for (size_t column = 0; column < kNames.size(); ++column) {
      places_[column] = std::find(cells_.begin(), cells_.end(), kNames[column]) - cells_.begin();
      if (places_[column] == width_) return Fail("there is no column '{}'", kNames[column]);
    }
    return {};
  }

  Baseline& baseline_;
  std::vector<std::string_view> cells_;
  std::array<size_t, kNames.size()> places_{};
  std::map<std::string, uint32_t> dates_;
  size_t width_ = 0;
  int64_t line_number_ = 0;
  int64_t rows_ = 0;
};

Result<Baseline> ReadBaselineFiles(const std::string& folder) {
  const std::string summary_path = ResultFilePath(folder, kSummaryFileName);
  const std::string results_path = ResultFilePath(folder, kResultsFileName);
  // The files are mapped, so that CheckIntact notices another job replacing them.
  const auto summary = InputFile::Open(summary_path, {.read_limit = 0});
  if (!summary) return Forward(summary);
  const Result<BaselineFacts> facts = ReadBaselineFacts(**summary, summary_path);
  if (!facts) return Forward(facts);
  const auto results = InputFile::Open(results_path, {.read_limit = 0});
  if (!results) return Forward(results);
  // A failure of a night that had no baseline of its own has no date but the night's.
  Baseline baseline{
      folder, fmt::format("{:016x}", StableHash(AsText((*results)->Content()))), {Printable(facts->started)}};
  BaselineRowReader reader(baseline);
  const Status read =
      ForEachCompressedLine((*results)->Content(), [&](std::string_view line) { return reader.Read(line); });
  if (!read) return Forward(results_path, read);
  for (const auto& file : {*summary, *results}) {
    if (const Status intact = file->CheckIntact(); !intact) return Forward(intact);
  }
  if (reader.Rows() != facts->rows) {
    return Fail("{} has {} rows, but {} counts {}", results_path, reader.Rows(), kSummaryFileName, facts->rows);
  }
  return baseline;
}

}  // namespace

Result<Baseline> ReadBaseline(const std::string& folder) {
  Result<Baseline> baseline = ReadBaselineFiles(folder);
  if (!baseline) return Forward("cannot read the baseline", baseline);
  return baseline;
}

bool IsFirstNight(const std::string& baseline, const std::string& out) {
  return CanonicalPath(baseline) == CanonicalPath(out) && !PathExists(ResultFilePath(baseline, kSummaryFileName));
}

}  // namespace dumpdiff
