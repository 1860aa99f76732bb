#include "pipeline/output/reports.h"

#include <algorithm>

#include "formats/text/strings.h"
#include "page_files.h"
#include "pipeline/output/findings_text.h"
#include "pipeline/output/report_digest.h"
#include "pipeline/output/stored_json.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostCausesOnPage = 200;
constexpr size_t kMostRemarksOnPage = 50;
constexpr size_t kLongestPageText = 600;
constexpr size_t kBytesForRunLines = 900000;

std::string PageText(std::string_view text) {
  return Printable(text.substr(0, kLongestPageText)) + (text.size() > kLongestPageText ? "..." : "");
}

Json PageTexts(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (size_t i = 0; i < std::min(texts.size(), kMostRemarksOnPage); ++i) list.push_back(PageText(texts[i]));
  if (texts.size() > kMostRemarksOnPage)
    list.push_back(fmt::format("{} more in summary.json", texts.size() - kMostRemarksOnPage));
  return list;
}

Json PageCause(const Outcome& outcome, const Cause& cause, size_t group) {
  return {{"id", cause.id},
          {"group", group},
          {"line", cause.source.empty() ? "" : PageText(cause.source.front())},
          {"headline", PageText(HeadlineOf(cause))},
          {"kernel", PageText(KernelText(cause))},
          {"counts", CauseCountsText(cause, !outcome.baseline.empty())},
          {"traits", PageTexts(cause.traits)},
          {"run", PageText(cause.run)},
          {"first", PageText(cause.first)},
          {"place", PageText(cause.place)},
          {"detail", PageText(cause.detail)},
          {"where", PageText(cause.where)},
          {"command", PageText(cause.command)},
          {"waiver", PageTexts(WaiverToPaste(cause))},
          {"portrait", cause.portrait ? *cause.portrait : Portrait()},
          {"map", cause.map ? *cause.map : TileMap()}};
}

Json PageCauses(const Outcome& outcome) {
  Json causes = Json::array();
  const std::vector<std::vector<const Cause*>> groups = NewsFirstByLine(outcome.causes);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const Cause* cause : groups[group]) {
      if (causes.size() == kMostCausesOnPage) return causes;
      causes.push_back(PageCause(outcome, *cause, group));
    }
  }
  return causes;
}

// Runs with something wrong come first, so that they are not the ones left out.
Json PageRuns(const Outcome& outcome) {
  std::vector<const RunSummary*> ordered(outcome.runs.size());
  std::transform(outcome.runs.begin(), outcome.runs.end(), ordered.begin(), [](const RunSummary& run) { return &run; });
  std::stable_partition(ordered.begin(), ordered.end(), [](const RunSummary* run) {
    return run->counts.fail + run->counts.error + run->counts.suspect + run->changes.drifted + run->changes.vanished >
           0;
  });
  Json runs = Json::array();
  size_t bytes = 0;
  for (const RunSummary* run : ordered) {
    const Counts& counts = run->counts;
    Json line = {PageText(run->name), counts.pass,
                 counts.fail,         counts.skip,
                 counts.error,        counts.suspect,
                 counts.missing,      outcome.baseline.empty() ? "" : ChangeCountsText(run->changes)};
    bytes += PageBytesOf(JsonText(line)) + 30;
    if (bytes > kBytesForRunLines) break;
    Json& shown = runs.emplace_back(Json{{"line", std::move(line)}, {"rows", run->page_lines}});
    if (!run->timelines.empty()) shown["timelines"] = run->timelines;
    for (const auto& [name, error, mark] : run->error_curve)
      shown["curve"].push_back({PageText(name.substr(0, 120)), fmt::format("{:.3g}", error), mark});
    if (!run->pictures.empty()) shown["pictures"] = run->pictures;
  }
  return runs;
}

Json PageData(const Outcome& outcome) {
  std::vector<std::string> remarks;
  std::vector<std::string> warnings = outcome.warnings;
  int64_t rows = 0;
  for (const RunSummary& run : outcome.runs) {
    rows += run.rows;
    for (const std::string& note : run.notes) remarks.push_back(QualifiedName(run, note));
    warnings.insert(warnings.end(), run.warnings.begin(), run.warnings.end());
  }
  for (const auto& [reason, count] : TotalSkips(outcome.runs))
    remarks.push_back(fmt::format("{} skipped: {}", count, reason));
  std::vector<std::string> inputs;
  for (size_t i = 0; outcome.runs.size() == 1 && i < outcome.runs[0].inputs.size(); ++i) {
    inputs.push_back(outcome.runs[0].inputs[i].what + ": " + outcome.runs[0].inputs[i].path);
  }
  return {{"title", fmt::format("dumpdiff {} {}, rule {}", Version(), outcome.command, outcome.rule.name)},
          {"status", StatusWord(outcome.status)},
          {"why", outcome.status.why},
          {"counts", CountsText(TotalCounts(outcome.runs))},
          {"inputs", PageTexts(inputs)},
          {"remarks", PageTexts(remarks)},
          {"warnings", PageTexts(warnings)},
          {"baseline", PageText(outcome.baseline)},
          {"changes", ChangeCountsText(outcome.changes)},
          {"news", PageTexts(NewsLines(outcome))},
          {"change_details", PageTexts(ChangeDetails(outcome, 15))},
          {"all_causes", outcome.causes.size()},
          {"all_runs", outcome.runs.size()},
          {"all_rows", rows},
          {"causes", PageCauses(outcome)},
          {"runs", PageRuns(outcome)}};
}

}  // namespace

std::string ReportPage(const Outcome& outcome) {
  constexpr std::string_view kPlaceOfData = "{\"data\": \"goes here\"}";
  const size_t place = kPageTemplate.find(kPlaceOfData);
  std::string page(kPageTemplate.substr(0, place));
  // Only '<' could end the script element that holds the data.
  const std::string data = JsonText(PageData(outcome));
  for (std::string_view rest = data; !rest.empty();) {
    page += TakeUntil('<', rest);
    if (!rest.empty()) page += "\\u003c";
  }
  return page += kPageTemplate.substr(place + kPlaceOfData.size());
}

}  // namespace dumpdiff
