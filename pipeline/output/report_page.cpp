#include "pipeline/output/reports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "formats/text/strings.h"
#include "page_files.h"
#include "pipeline/output/findings_text.h"
#include "pipeline/output/page_lines.h"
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

// Each date, last night's first, with 0 if the rows were not compared, 1 if they passed and 2 if one failed.
Json PageNights(const Outcome& outcome, const Cause& cause) {
  std::vector<std::string> dates;
  for (const uint32_t run : cause.in_runs) {
    const std::vector<std::string>& own = outcome.runs[run].earlier_dates;
    dates.resize(std::min<size_t>(std::max(dates.size(), own.size()), kNightsKept));
    for (size_t age = 0; age < std::min(dates.size(), own.size()); ++age) dates[age] = std::max(dates[age], own[age]);
  }
  Json nights = Json::array();
  for (size_t age = 0; age < dates.size(); ++age)
    nights.push_back({dates[age].substr(0, 10), (cause.nights.compared >> age & 1) + (cause.nights.failed >> age & 1)});
  return nights;
}

Json PageCause(const Outcome& outcome, const Cause& cause, size_t group) {
  return {{"id", Printable(cause.id.substr(0, kLongestCell)) + (cause.id.size() > kLongestCell ? "..." : "")},
          {"nights", PageNights(outcome, cause)},
          {"rows", cause.origins + cause.inherited},
          {"fails", cause.failing > 0},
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

// The causes that the page has room for, in its order.
class PageCauses {
 public:
  explicit PageCauses(const Outcome& outcome) {
    const std::vector<std::vector<const Cause*>> groups = NewsFirstByLine(outcome.causes);
    for (size_t group = 0; group < groups.size(); ++group) {
      for (const Cause* cause : groups[group]) {
        if (shown_.size() == kMostCausesOnPage) break;
        shown_.push_back(cause);
        json_.push_back(PageCause(outcome, *cause, group));
      }
    }
    // An id means another cause in a run whose source lines differ.
    std::map<std::string_view, int> uses;
    for (const Cause& cause : outcome.causes) ++uses[cause.id];
    for (size_t number = 0; number < shown_.size(); ++number) {
      if (uses[shown_[number]->id] > 1) json_[number]["in_runs"] = shown_[number]->in_runs;
    }
  }

  const Json& AsJson() const { return json_; }
  // From 1; 0 if it is left out.
  size_t NumberOf(const Cause* cause) const {
    return (std::ranges::find(shown_, cause) - shown_.begin() + 1) % (shown_.size() + 1);
  }

 private:
  std::vector<const Cause*> shown_;
  Json json_ = Json::array();
};

// As the exit status would be for this run alone.
std::string_view VerdictOfRun(const RunSummary& run, const ExitPolicy& policy) {
  const Counts& counts = run.counts;
  if (!run.lost.empty()) return "LOST";
  if (counts.error > 0) return "ERROR";
  if (!CoverageShortfall(run, policy.min_coverage).empty()) return "INCOMPLETE";
  if (counts.fail > 0) return counts.fail > counts.waived ? "FAIL" : "WAIVED";
  if (counts.pass == 0) return "SKIP";
  return !run.excuse.empty() && counts.Coverage() < policy.min_coverage ? "WAIVED" : "PASS";
}

// Never rounded up to 100.
std::string CoverageText(const Counts& counts) {
  return fmt::format("{:g}%", std::floor(1000 * counts.Coverage()) / 10);
}

// Runs with something wrong come first, so that they are not the ones left out.
Json PageRuns(const Outcome& outcome) {
  std::vector<const RunSummary*> ordered(outcome.runs.size());
  std::transform(outcome.runs.begin(), outcome.runs.end(), ordered.begin(), [](const RunSummary& run) { return &run; });
  std::stable_partition(ordered.begin(), ordered.end(), [&](const RunSummary* run) {
    return VerdictOfRun(*run, outcome.policy) != "PASS" ||
           run->counts.suspect + run->changes.drifted + run->changes.vanished > 0;
  });
  Json runs = Json::array();
  size_t bytes = 0;
  for (const RunSummary* run : ordered) {
    const Counts& counts = run->counts;
    Json line = {PageText(run->name),
                 VerdictOfRun(*run, outcome.policy),
                 CoverageText(counts),
                 counts.pass,
                 counts.fail,
                 counts.skip,
                 counts.error,
                 counts.suspect,
                 counts.missing,
                 !run->lost.empty()         ? PageText(run->lost)
                 : outcome.baseline.empty() ? ""
                                            : ChangeCountsText(run->changes)};
    bytes += PageBytesOf(JsonText(line)) + 60;
    if (bytes > kBytesForRunLines) break;
    Json& shown = runs.emplace_back(ObjectWithRoomFor(7));
    shown["number"] = run - outcome.runs.data();
    shown["line"] = std::move(line);
    shown["rows"] = run->page_lines;
    if (!run->leading_lines.empty()) shown["leading"] = run->leading_lines;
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
  std::string date;
  int64_t rows = 0;
  int64_t pictures = 0;
  int64_t timelines = 0;
  for (const RunSummary& run : outcome.runs) {
    date = std::max(date, run.date);
    pictures += std::ssize(run.pictures) + run.pictures_left_out;
    timelines += std::ssize(run.timelines) + run.timelines_left_out;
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
  const PageCauses causes(outcome);
  Json news = Json::array();
  for (const auto& [text, cause] : NewsItems(outcome)) news.push_back({PageText(text), causes.NumberOf(cause)});
  return {{"title",
           fmt::format("dumpdiff {} {}, rule {}", Version(), outcome.command, fmt::join(RulesUsed(outcome), " and "))},
          {"date", date.substr(0, 10)},
          {"coverage", CoverageText(TotalCounts(outcome.runs))},
          {"provisos", PageTexts(Provisos(outcome))},
          {"all_pictures", pictures},
          {"all_timelines", timelines},
          {"status", StatusWord(outcome.status)},
          {"why", outcome.status.why},
          {"counts", CountsText(TotalCounts(outcome.runs))},
          {"inputs", PageTexts(inputs)},
          {"remarks", PageTexts(remarks)},
          {"warnings", PageTexts(warnings)},
          {"baseline", PageText(outcome.baseline)},
          {"changes", ChangeCountsText(outcome.changes)},
          {"news", std::move(news)},
          {"change_details", PageTexts(ChangeDetails(outcome, 15))},
          {"all_causes", outcome.causes.size()},
          {"all_runs", outcome.runs.size()},
          {"all_rows", rows},
          {"all_failures", TotalCounts(outcome.runs).fail},
          {"causes", causes.AsJson()},
          {"runs", PageRuns(outcome)}};
}

}  // namespace

std::string ReportPage(const Outcome& outcome) {
  constexpr std::string_view kPlaceOfData = "{\"data\": \"goes here\"}";
  const size_t place = kPageTemplate.find(kPlaceOfData);
  const std::string data = JsonText(PageData(outcome));
  std::string page;
  page.reserve(kPageTemplate.size() + data.size() + data.size() / 4);
  page += kPageTemplate.substr(0, place);
  // Only '<' could end the script element that holds the data.
  for (std::string_view rest = data; !rest.empty();) {
    page += TakeUntil('<', rest);
    if (!rest.empty()) page += "\\u003c";
  }
  page += kPageTemplate.substr(place + kPlaceOfData.size());
  return page;
}

}  // namespace dumpdiff
