// The reports, each made from an Outcome alone.
#pragma once

#include <string>

#include "formats/io/output_file.h"
#include "pipeline/model/outcome.h"

namespace dumpdiff {

inline constexpr int kResultFormat = 1;

void WriteSummaryJson(const Outcome& outcome, const TextSink& write);

// A suite for each run, with a test case for each kernel.
void WriteJunitXml(const Outcome& outcome, const TextSink& write);

// report.html: the files in page/, with the outcome as JSON. Its runs have been through a ReportDigest.
std::string ReportPage(const Outcome& outcome);

// The morning's news: as lines of text, and as summary.md, which has at most 30 lines.
std::vector<std::string> NewsLines(const Outcome& outcome);
struct NewsItem {
  std::string text;
  const Cause* cause = nullptr;
};
std::vector<NewsItem> NewsItems(const Outcome& outcome);
std::string NewsMarkdown(const Outcome& outcome);

struct TerminalStyle {
  std::string out_folder;  // empty if the results are not kept
  bool close_up = false;   // adds the worst elements of each cause
  bool colour = false;
};

// The few lines that end a command.
std::string TerminalSummary(const Outcome& outcome, const TerminalStyle& style);

// Warnings, errors and the reason for exit status 2, for standard error. They are shown even with --quiet.
std::string TerminalComplaints(const Outcome& outcome, bool colour = false);

std::string StageTable(const Timing& timing);

}  // namespace dumpdiff
