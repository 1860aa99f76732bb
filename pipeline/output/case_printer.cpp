#include "pipeline/output/case_printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kTableWidth = 120;

std::string BriefCells(const CheckBrief& brief, std::string_view missing) {
  const Verdict verdict = brief.verdict.value_or(Verdict::kPass);
  const std::string_view mark = verdict == Verdict::kPass ? "✓" : verdict == Verdict::kSkip ? "-" : "✗";
  return fmt::format("{:>8} {:>12} {:>10}", brief.waived ? "waived" : fmt::format("{} {}", mark, NameOf(verdict)),
                     brief.max_abs ? fmt::format("{:.6f}", *brief.max_abs) : missing,
                     brief.fail_ratio ? fmt::format("{:.4f}%", 100 * *brief.fail_ratio) : missing);
}

bool SpoilsCase(const CheckBrief& brief) {
  return (brief.verdict == Verdict::kFail && !brief.waived) || brief.verdict == Verdict::kError;
}

}  // namespace

void CasePrinter::EndRun(RunSummary& run) {
  CaseReport& report = run.case_report;
  if (run.inputs.empty() && run.counts.error + run.counts.skip > 0) {
    report.attention.verdict = run.counts.error > 0 ? Verdict::kError : Verdict::kSkip;
  }
  lines_.push_back({run.name, report.attention, report.lse});
  const bool is_due = lines_.size() == total_ || (interval_ > 0 && lines_.size() % interval_ == 0);
  std::fputs((std::exchange(report.details, {}) + report.analysis + (is_due ? Table() : "")).c_str(), stdout);
  std::fflush(stdout);
}

std::string CasePrinter::Table() const {
  size_t width = 4;
  for (const Line& line : lines_) width = std::max(width, Printable(line.name).size());
  const std::string thick = std::string(kTableWidth, '=') + '\n';
  const std::string thin = std::string(kTableWidth, '-') + '\n';
  std::string text = thick;
  if (lines_.size() < total_) text += fmt::format("Interim results: {} / {} cases\n", lines_.size(), total_);
  text += fmt::format("{:{}} | {:>8} {:>12} {:>10} | {:>8} {:>12} {:>10}\n{}", "Case", width, "Attn", "MaxAbsErr",
                      "FailRatio", "LSE", "MaxAbsErr", "FailRatio", thin);
  size_t failed = 0;
  size_t skipped = 0;
  for (const Line& line : lines_) {
    text += fmt::format("{:{}} | {} | {}\n", Printable(line.name), width, BriefCells(line.attention, "N/A"),
                        BriefCells(line.lse, "---"));
    const bool spoiled = SpoilsCase(line.attention) || SpoilsCase(line.lse);
    failed += spoiled ? 1 : 0;
    skipped += !spoiled && line.attention.verdict == Verdict::kSkip ? 1 : 0;
  }
  return text + fmt::format("{}{} passed, {} failed, {}{} total\n{}", thin, lines_.size() - failed - skipped, failed,
                            skipped == 0 ? "" : fmt::format("{} skipped, ", skipped), lines_.size(), thick);
}

}  // namespace dumpdiff
