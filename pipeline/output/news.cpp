// The morning's news: what is lost, new, worse and fixed, and then the rest in one line.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/text/strings.h"
#include "pipeline/output/findings_text.h"
#include "pipeline/output/reports.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostNewsLines = 30;
constexpr size_t kLongestNewsText = 300;

// How the users' text is set off from ours.
using Quote = std::string (*)(std::string_view);

std::string AsPlainText(std::string_view text) {
  return Printable(text.substr(0, kLongestNewsText)) + (text.size() > kLongestNewsText ? "..." : "");
}

// Markdown leaves a code span as it is, and a chat server finds no mention or link in it.
std::string AsCodeSpan(std::string_view text) {
  const std::string plain = AsPlainText(text);
  std::string fence = "`";
  while (plain.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", plain);
}

struct NewsSection {
  std::string_view title;
  std::vector<NewsItem> items;
};

class NewsWriter {
 public:
  NewsWriter(const Outcome& outcome, Quote quote) : outcome_(outcome), quote_(quote) {
    for (const RunSummary& run : outcome.runs) AddRun(run);
    for (const Cause& cause : outcome.causes) AddCause(cause);
    // Sections take turns, so that a flood of one kind does not hide another.
    constexpr size_t kRoomForItems = 18;
    for (size_t turn = 0, room = kRoomForItems; turn < kRoomForItems; ++turn) {
      for (size_t section = 0; section < sections_.size() && room > 0; ++section) {
        if (turn >= sections_[section].items.size()) continue;
        ++shown_[section];
        --room;
      }
    }
  }

  std::string Headline() const {
    std::string date;
    for (const RunSummary& run : outcome_.runs) date = std::max(date, run.date);
    const ExitStatus& status = outcome_.status;
    return fmt::format("dumpdiff {}{}: {}{}", outcome_.command,
                       date.empty() ? "" : ", " + AsPlainText(date.substr(0, 10)), StatusWord(status),
                       status.code == kExitTrouble || status.only_strict ? ", " + quote_(status.why) : "");
  }

  std::vector<NewsItem> Items() const {
    std::vector<NewsItem> items;
    for (size_t number = 0; number < sections_.size(); ++number) {
      const auto& [title, all] = sections_[number];
      for (const NewsItem& item : std::span(all).first(shown_[number]))
        items.push_back({fmt::format("{}: {}", title, item.text), item.cause});
      if (all.size() > shown_[number])
        items.push_back({fmt::format("{}: {} more", title, all.size() - shown_[number])});
    }
    return items;
  }

  std::string Rest() const {
    Changes rest = outcome_.changes;
    rest.new_failure = rest.worse = rest.fixed = 0;
    rest.failing_since = AsPlainText(rest.failing_since.substr(0, 10));
    std::string text = "In all: " + CountsText(TotalCounts(outcome_.runs));
    if (const std::string changes = ChangeCountsText(rest); changes != ChangeCountsText({})) text += "; " + changes;
    return rest.stale_runs == 0 ? text
                                : fmt::format("{}; {} not executed again", text, Counted(rest.stale_runs, "run"));
  }

 private:
  enum Section { kLost, kTrouble, kNew, kWorse, kFixed };

  std::string In(std::string_view run) const { return outcome_.runs.size() > 1 ? quote_(run) + ": " : ""; }

  void AddRun(const RunSummary& run) {
    const std::string shortfall = CoverageShortfall(run, outcome_.policy.min_coverage);
    if (!run.lost.empty()) {
      Add(kLost, fmt::format("{}: {}{}", quote_(run.name), quote_(run.lost),
                             run.excuse.empty() ? "" : "; waived: " + quote_(run.excuse)));
    } else if (!run.first_errors.empty()) {
      Add(kTrouble,
          fmt::format("{}{}{}", In(run.name), quote_(run.first_errors.front().reason),
                      run.counts.error > 1 ? fmt::format(", and {} more", Grouped(run.counts.error - 1)) : ""));
    } else if (!shortfall.empty()) {
      Add(kTrouble, In(run.name) + AsPlainText(shortfall));
    } else if (const int64_t gone = run.changes.vanished + run.changes.no_longer_compared; gone > 0) {
      Add(kLost, fmt::format("{}{} no longer compared", In(run.name), Counted(gone, "row")));
    }
    int64_t new_failures = outcome_.baseline.empty() ? run.counts.fail : run.changes.new_failure;
    int64_t worse = run.changes.worse;
    for (const Cause& cause : run.causes) {
      new_failures -= outcome_.baseline.empty() ? cause.failing : cause.new_failures;
      worse -= cause.worse;
    }
    const int64_t renewed = run.changes.no_longer_waived;
    const std::string example =
        run.first_failures.empty()
            ? ""
            : ", such as " + quote_(run.first_failures[0].name + ": " + run.first_failures[0].reason);
    if (new_failures > 0)
      Add(kNew, fmt::format("{}{} without a cause{}", In(run.name), Counted(new_failures, "failure"), example));
    if (renewed > 0) Add(kNew, fmt::format("{}{} no longer waived", In(run.name), Counted(renewed, "failure")));
    if (worse > 0) Add(kWorse, fmt::format("{}{} without a cause{}", In(run.name), Counted(worse, "failure"), example));
    if (run.changes.fixed > 0) Add(kFixed, In(run.name) + Counted(run.changes.fixed, "row"));
  }

  void AddCause(const Cause& cause) {
    const bool has_baseline = !outcome_.baseline.empty();
    if (has_baseline ? cause.new_in.empty() : cause.failing == 0) return;
    const std::string& run = cause.new_in.empty() || cause.new_in.front().empty() ? cause.run : cause.new_in.front();
    // A known fault that spreads further is worse, not new.
    Add(has_baseline && cause.new_origins == 0 && cause.new_failures < cause.failing ? kWorse : kNew,
        fmt::format(
            "{}{}: {}", In(run), quote_(HeadlineOf(cause)),
            cause.owner.empty() ? CauseCountsText(cause, has_baseline) : quote_(CauseCountsText(cause, has_baseline))),
        &cause);
  }

  void Add(Section section, std::string text, const Cause* cause = nullptr) {
    sections_[section].items.push_back({std::move(text), cause});
  }

  const Outcome& outcome_;
  Quote quote_;
  std::array<NewsSection, 5> sections_ = {
      {{"Lost"}, {"Trouble"}, {outcome_.baseline.empty() ? "Failing" : "New"}, {"Worse"}, {"Fixed"}}};
  std::array<size_t, 5> shown_{};
};

}  // namespace

std::vector<std::string> NewsLines(const Outcome& outcome) {
  const NewsWriter news(outcome, AsPlainText);
  std::vector<std::string> lines = {news.Headline()};
  for (const NewsItem& item : news.Items()) lines.push_back(item.text);
  lines.push_back(news.Rest());
  return lines;
}

std::vector<NewsItem> NewsItems(const Outcome& outcome) { return NewsWriter(outcome, AsPlainText).Items(); }

std::string NewsMarkdown(const Outcome& outcome) {
  const NewsWriter news(outcome, AsCodeSpan);
  const std::vector<NewsItem> items = news.Items();
  std::string text = fmt::format("## {}\n\n", news.Headline());
  size_t spare_lines = kMostNewsLines - items.size() - 4;
  for (const NewsItem& item : items) {
    text += fmt::format("- {}\n", item.text);
    const std::vector<std::string> waiver =
        item.cause != nullptr ? WaiverToPaste(*item.cause) : std::vector<std::string>();
    if (waiver.empty() || waiver.size() + 2 > spare_lines) continue;
    spare_lines -= waiver.size() + 2;
    text += fmt::format("  ```toml\n  {}\n  ```\n", fmt::join(waiver, "\n  "));
  }
  return text + fmt::format("{}{}\n", items.empty() ? "" : "\n", news.Rest());
}

}  // namespace dumpdiff
