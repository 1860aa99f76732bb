#include "pipeline/output/baseline_file.h"

#include <algorithm>

#include "formats/io/checksum.h"
#include "formats/io/input_file.h"
#include "formats/text/strings.h"
#include "pipeline/output/history_file.h"
#include "pipeline/output/reports.h"
#include "pipeline/output/result_folder.h"
#include "pipeline/output/single_night.h"
#include "pipeline/output/stored_json.h"

namespace dumpdiff {
namespace {

struct BaselineFacts : ResultFacts {
  std::optional<FolderDigests> digests;  // if the folder has a history
};

Result<BaselineFacts> ReadBaselineFacts(const InputFile& file, const std::string& path) {
  // The callback drops what is nested too deeply to be ours, and the lists of runs and causes, whose objects would take
  // the parser quadratic time.
  const auto keep = [](int depth, Json::parse_event_t event, Json& /*value*/) {
    return depth < 2 || (depth == 2 && event != Json::parse_event_t::object_start);
  };
  const Json summary = Json::parse(AsText(file.Content()), keep, false);
  try {
    if (summary.at("tool") != "dumpdiff") return Fail("{} was not written by dumpdiff", path);
    const int format = summary.at("format");
    if (format > kResultFormat) return Fail("{} has format {}, which takes a newer dumpdiff", path, format);
    BaselineFacts facts{{Printable(summary.at("timing").at("started").get<std::string>()), 0,
                         summary.value("warnings", std::vector<std::string>())}};
    for (const char* verdict : {"pass", "fail", "skip", "error"})
      facts.rows += summary.at("counts").at(verdict).get<uint32_t>();
    if (const Json& timing = summary.at("timing"); timing.contains("history_digest")) {
      facts.digests = {timing.at("results_digest"), timing.at("history_digest")};
    }
    return facts;
  } catch (const Json::exception&) {
    return Fail("{} is damaged, or was not written by dumpdiff", path);
  }
}

// The files are mapped, so that CheckIntact notices another job replacing them.
template <typename Read>
auto ReadResultFile(const std::string& folder, std::string_view name, const Read& read) -> decltype(read(Bytes())) {
  const std::string path = ResultFilePath(folder, name);
  const auto file = InputFile::Open(path, {.read_limit = 0});
  if (!file) return Forward(file);
  auto content = read((*file)->Content());
  if (const Status intact = (*file)->CheckIntact(); !intact) return Forward(intact);
  if (!content) return Forward(path, content);
  return content;
}

std::string DigestOf(Bytes bytes) { return fmt::format("{}-{:08x}", bytes.size(), Checksum(AsText(bytes))); }

Result<Baseline> ReadBaselineFiles(const std::string& folder) {
  using Runs = Result<std::vector<RunHistory>>;
  const std::string summary_path = ResultFilePath(folder, kSummaryFileName);
  const auto summary = InputFile::Open(summary_path, {.read_limit = 0});
  if (!summary) return Forward(summary);
  const Result<BaselineFacts> facts = ReadBaselineFacts(**summary, summary_path);
  if (!facts) return Forward(facts);
  Baseline baseline{folder};
  // Beside a history the rows are not needed, but a folder in which they are damaged is not to be trusted.
  Runs runs = ReadResultFile(folder, kResultsFileName, [&](Bytes rows) {
    if (facts->digests && facts->digests->results == DigestOf(rows)) return Runs();
    baseline.digest = fmt::format("{:016x}", StableHash(AsText(rows)));  // as stored shards name such a baseline
    return HistoryOfResults(rows, *facts);
  });
  if (runs && facts->digests) {
    runs = ReadResultFile(folder, kHistoryFileName, [&](Bytes records) -> Runs {
      baseline.digest = DigestOf(records);
      if (baseline.digest != facts->digests->history) return Fail("it is damaged, or is of another job");
      return ParseHistory(AsText(records));
    });
  }
  if (!runs) return Forward(runs);
  if (const Status intact = (*summary)->CheckIntact(); !intact) return Forward(intact);
  baseline.runs = std::move(*runs);
  if (!baseline.runs.empty()) baseline.first_night = INT64_MAX;
  for (const RunHistory& run : baseline.runs) {
    baseline.first_night = std::min(baseline.first_night, run.nights.front().number);
    baseline.last_night = std::max(baseline.last_night, run.nights.back().number);
  }
  return baseline;
}

}  // namespace

Result<Baseline> ReadBaseline(const std::string& folder) {
  Result<Baseline> baseline = ReadBaselineFiles(folder);
  if (!baseline) return Forward("cannot read the baseline", baseline);
  return baseline;
}

FolderDigests DigestsOfFiles(const std::string& folder) {
  const auto digest = [](Bytes bytes) { return Result<std::string>(DigestOf(bytes)); };
  return {OrRefuse(ReadResultFile(folder, kResultsFileName, digest)),
          OrRefuse(ReadResultFile(folder, kHistoryFileName, digest))};
}

bool IsFirstNight(const std::string& baseline, const std::string& out) {
  return CanonicalPath(baseline) == CanonicalPath(out) && !PathExists(ResultFilePath(baseline, kSummaryFileName));
}

}  // namespace dumpdiff
