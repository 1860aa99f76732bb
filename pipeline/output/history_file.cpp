#include "pipeline/output/history_file.h"

#include <algorithm>
#include <utility>

#include "formats/io/zstd_frames.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr uint64_t kHistoryFormat = 1;
constexpr size_t kMostHeaderBytes = size_t{64} << 10;
constexpr int64_t kLargestStoredCount = INT32_MAX;

void AddPart(std::string_view bytes, std::string& record) { record.append(fmt::format("{}:", bytes.size())) += bytes; }

Result<std::string_view> TakePart(std::string_view& rest) {
  const std::optional<uint64_t> size = ParseUnsigned(TakeUntil(':', rest));
  if (!size || *size > rest.size()) return Fail("it is cut short");
  return std::exchange(rest, rest.substr(*size)).substr(0, *size);
}

Result<RunHistory> TakeRun(std::string_view& rest) {
  const Result<std::string> header =
      TakePart(rest).and_then([](std::string_view frame) { return InflateFrame(frame, kMostHeaderBytes); });
  if (!header) return Forward(header);
  std::string_view lines = *header;
  std::string_view line = TakeUntil('\n', lines);
  const auto text = [&] { return Printable(TakeUntil('\t', line)); };
  const auto number = [&] { return ParseUnsigned(TakeUntil('\t', line)).value_or(0); };
  const auto count = [&] { return static_cast<int64_t>(std::min<uint64_t>(number(), kLargestStoredCount)); };
  if (number() != kHistoryFormat) return Fail("its format takes a newer dumpdiff");
  RunHistory run{text(), text(), {number(), number(), number()}};
  Result<std::string_view> part = TakePart(rest);
  if (part) run.keys = *part;
  while (part && !lines.empty()) {
    line = TakeUntil('\n', lines);
    part = TakePart(rest);
    Night night{count(), text(), number(), count(), number() != 0, std::string(part.value_or(""))};
    if (!run.nights.empty() && night.number <= run.nights.back().number) return Fail("its nights are out of order");
    if (night.number == kLargestStoredCount) return Fail("the number of a night is too large");
    run.nights.push_back(std::move(night));
  }
  if (!part) return Forward(part);
  if (run.nights.empty()) return Fail("a run has no nights");
  return run;
}

}  // namespace

std::string HistoryRecord(const RunHistory& run) {
  if (run.nights.empty()) return {};
  std::string header = fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", kHistoryFormat, run.identity, run.name,
                                   run.likeness.kernels, run.likeness.sizes, run.likeness.values);
  for (const Night& night : run.nights) {
    header +=
        fmt::format("{}\t{}\t{}\t{}\t{:d}\n", night.number, night.date, night.execution, night.devices, night.troubled);
  }
  std::string record;
  AddPart(CompressFrame(header), record);
  AddPart(run.keys, record);
  for (const Night& night : run.nights) AddPart(night.rows, record);
  return record;
}

Result<std::vector<RunHistory>> ParseHistory(std::string_view records) {
  std::vector<RunHistory> runs;
  while (!records.empty()) {
    Result<RunHistory> run = TakeRun(records);
    if (!run) return Forward(run);
    runs.push_back(std::move(*run));
  }
  return runs;
}

}  // namespace dumpdiff
