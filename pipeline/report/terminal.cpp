#include "pipeline/report/terminal.h"

#include <fmt/core.h>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kRowsListed = 5;
constexpr size_t kWarningsListed = 20;

// Text from the inputs must not reach the terminal as control codes.
template <typename... Args>
void AddLine(std::string& text, fmt::format_string<Args...> format, Args&&... args) {
  text.append(Printable(fmt::format(format, std::forward<Args>(args)...))) += '\n';
}

std::string QualifiedName(const RunSummary& run, const std::string& name) {
  return run.name == "." || run.name == name ? name : fmt::format("{}: {}", run.name, name);
}

void AddInputs(std::string& text, const Outcome& outcome) {
  if (outcome.runs.size() != 1) return AddLine(text, "{} runs", Grouped(static_cast<int64_t>(outcome.runs.size())));
  for (const ChosenInput& input : outcome.runs.front().inputs) AddLine(text, "{:9}{}", input.what + ':', input.path);
}

void AddFirstFailures(std::string& text, const Outcome& outcome) {
  size_t listed = 0;
  for (const RunSummary& run : outcome.runs) {
    for (const RowBrief& row : run.first_failures) {
      if (listed == kRowsListed) return;
      if (listed++ == 0) text += "\nFirst failures:\n";
      AddLine(text, "  {}: {}", QualifiedName(run, row.name), row.reason);
    }
  }
}

void AddCounts(std::string& text, const Outcome& outcome) {
  const Counts counts = TotalCounts(outcome.runs);
  std::string line = fmt::format("{} pass, {} fail, {} skip, {} error", Grouped(counts.pass), Grouped(counts.fail),
                                 Grouped(counts.skip), Grouped(counts.error));
  for (const auto& [count, what] : {std::pair(counts.suspect, "suspect"),
                                    {counts.waived, "waived"},
                                    {counts.missing, "goldens missing a dump"},
                                    {counts.uncovered, "partly uncovered"}}) {
    if (count > 0) line += fmt::format(", {} {}", Grouped(count), what);
  }
  const std::array<std::string_view, 3> words = {"PASS", "FAIL", "TROUBLE"};
  text += '\n';
  AddLine(text, "{}: {}", words.at(outcome.status.code), line);
  if (outcome.status.code == kExitFailed && counts.fail == counts.waived) AddLine(text, "  {}", outcome.status.why);
  for (const auto& [reason, count] : TotalSkips(outcome.runs))
    AddLine(text, "  {} skipped: {}", Grouped(count), reason);
}

}  // namespace

std::string Grouped(int64_t number) {
  std::string digits = std::to_string(number);
  for (size_t at = digits.size(); at > (number < 0 ? 4U : 3U); at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string TerminalSummary(const Outcome& outcome, const std::string& out_folder) {
  std::string text;
  AddInputs(text, outcome);
  for (const RunSummary& run : outcome.runs) {
    for (const std::string& note : run.notes) AddLine(text, "{}", QualifiedName(run, note));
  }
  AddFirstFailures(text, outcome);
  AddCounts(text, outcome);
  const auto bytes = static_cast<double>(TotalBytesRead(outcome.runs));
  const std::string size = bytes < 1e8 ? fmt::format("{:.1f} MB", bytes / 1e6) : fmt::format("{:.2f} GB", bytes / 1e9);
  AddLine(text, "Read {} in {:.2f} s ({:.2f} GB/s). Results are in {}", size, outcome.timing.seconds,
          bytes / 1e9 / outcome.timing.seconds, out_folder);
  return text;
}

std::string TerminalComplaints(const Outcome& outcome) {
  std::string text;
  size_t warnings = 0;
  int64_t errors = 0;
  for (const std::string& warning : outcome.warnings) AddLine(text, "dumpdiff: warning: {}", warning);
  for (const RunSummary& run : outcome.runs) {
    for (const std::string& warning : run.warnings) {
      if (warnings++ < kWarningsListed) AddLine(text, "dumpdiff: warning: {}", warning);
    }
    for (const RowBrief& row : run.first_errors) {
      if (errors == kRowsListed) break;
      ++errors;
      const bool names_itself = row.reason.find(row.name) != std::string::npos;
      AddLine(text, "dumpdiff: error: {}{}", names_itself ? "" : QualifiedName(run, row.name) + ": ", row.reason);
    }
  }
  if (warnings > kWarningsListed)
    AddLine(text, "dumpdiff: {} more warnings in summary.json", warnings - kWarningsListed);
  const int64_t more_errors = TotalCounts(outcome.runs).error - errors;
  if (more_errors > 0) AddLine(text, "dumpdiff: {} more errors in results.csv.zst", Grouped(more_errors));
  if (outcome.status.code == kExitTrouble) AddLine(text, "dumpdiff: {}", outcome.status.why);
  return text;
}

std::string StageTable(const Timing& timing) {
  std::string text = fmt::format("\n{:14}{:>9}{:>8}\n", "stage", "seconds", "of CPU");
  const auto add_stage = [&](std::string_view name, double seconds, std::string_view note) {
    AddLine(text, "{:14}{:9.4f}{:7.1f}%{}", name, seconds, 100 * seconds / timing.cpu_seconds, note);
  };
  double serial = 0;
  for (const StageTime& stage : timing.stages) {
    add_stage(stage.name, stage.seconds, stage.serial ? "  one thread" : "");
    serial += stage.serial ? stage.seconds : 0;
  }
  add_stage("one thread", serial, "  all such stages");
  AddLine(text, "{:.3f} s of CPU time in {:.3f} s on {} threads, {}", timing.cpu_seconds, timing.seconds,
          timing.threads, timing.simd_target);
  return text;
}

}  // namespace dumpdiff
