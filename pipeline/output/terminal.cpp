#include "pipeline/output/reports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formats/text/strings.h"
#include "pipeline/output/findings_text.h"

namespace dumpdiff {
namespace {

constexpr size_t kRowsListed = 5;
constexpr size_t kCausesListed = 8;
constexpr size_t kWarningsListed = 20;

// Text from the inputs must not reach the terminal as control codes.
template <typename... Args>
void AddLine(std::string& text, fmt::format_string<Args...> format, Args&&... args) {
  text.append(Printable(fmt::format(format, std::forward<Args>(args)...))) += '\n';
}

// Blue, red and yellow, which most colour-blind readers tell apart.
std::string Painted(std::string_view words, int exit_status, bool colour) {
  constexpr std::array kColours = {34, 31, 33};
  return colour ? fmt::format("\x1B[1;{}m{}\x1B[0m", kColours.at(exit_status), words) : std::string(words);
}

void AddWorst(std::string& text, const std::vector<WorstElement>& elements) {
  if (!elements.empty()) AddLine(text, "    {:16}{:>16}{:>16}{:>12}", "worst elements", "golden", "tested", "error");
  for (const WorstElement& worst : elements)
    AddLine(text, "    {:16}{:>16}{:>16}{:>12}", worst.coordinates, worst.golden, worst.tested, worst.error);
}

void AddCloseUps(std::string& text, const std::vector<RowCloseUp>& rows, bool colour) {
  constexpr size_t kWorstOfSeveral = 3;
  text += '\n';
  for (const auto& [name, heading, lines, worst] : rows) {
    const std::string_view verdict = std::string_view(heading).substr(0, heading.find(','));
    const int status = verdict == "PASS" ? kExitPassed : verdict == "FAIL" ? kExitFailed : kExitTrouble;
    text += fmt::format("{}: {}{}\n", name, Painted(verdict, status, colour), heading.substr(verdict.size()));
    for (const std::string& line : lines) AddLine(text, "    {}", line);
    AddWorst(text, {worst.begin(),
                    rows.size() > 1 && worst.size() > kWorstOfSeveral ? worst.begin() + kWorstOfSeveral : worst.end()});
  }
}

void AddInputs(std::string& text, const Outcome& outcome) {
  if (outcome.runs.size() != 1) return AddLine(text, "{} runs", Grouped(std::ssize(outcome.runs)));
  for (const ChosenInput& input : outcome.runs.front().inputs) AddLine(text, "{:9}{}", input.what + ':', input.path);
}

void AddChanges(std::string& text, const Outcome& outcome) {
  if (outcome.baseline.empty()) return;
  text += '\n';
  AddLine(text, "Since {}: {}", outcome.baseline, ChangeCountsText(outcome.changes));
  for (const std::string& line : ChangeDetails(outcome, kRowsListed)) AddLine(text, "  {}", line);
}

void AddCause(std::string& text, const Outcome& outcome, size_t number, const Cause& cause, bool close_up) {
  AddLine(text, "{:>2}. {}: {}", number, HeadlineOf(cause), CauseCountsText(cause, !outcome.baseline.empty()));
  if (const std::string kernel = KernelText(cause); !kernel.empty()) AddLine(text, "    {}", kernel);
  for (const std::string& trait : cause.traits) AddLine(text, "    {}", trait);
  AddLine(text, "    {}{}: {}", outcome.runs.size() > 1 ? cause.run + ", " : "",
          cause.place.empty() ? cause.first : cause.place, cause.detail);
  if (!cause.where.empty()) AddLine(text, "    where: {}", cause.where);
  if (!close_up) {
    AddLine(text, "    {}", cause.command);
    for (const std::string& line : WaiverToPaste(cause)) AddLine(text, "      {}", line);
    return;
  }
  AddLine(text, "    {}", cause.first);
  if (cause.portrait) AddWorst(text, cause.portrait->worst);
}

// Lists the causes of one source line, and returns how many it listed.
size_t AddCausesOfLine(std::string& text, const Outcome& outcome, size_t number,
                       const std::vector<const Cause*>& causes, bool close_up) {
  AddCause(text, outcome, number, *causes.front(), close_up);
  const size_t listed = std::min(causes.size(), kCausesListed);
  for (const Cause* cause : std::span(causes).first(listed).subspan(1)) {
    const bool has_kernel = !cause->func_hash.empty() || cause->traits.empty();
    AddLine(text, "    at the same line, {}{}: {}", FaultTextOf(*cause), has_kernel ? "" : " " + cause->traits.front(),
            CauseCountsText(*cause, !outcome.baseline.empty()));
    for (const std::string& line : WaiverToPaste(*cause)) AddLine(text, "      {}", line);
  }
  return listed;
}

void AddCauses(std::string& text, const Outcome& outcome, bool close_up) {
  const std::vector<std::vector<const Cause*>> groups = NewsFirstByLine(outcome.causes);
  if (groups.empty()) return;
  text += '\n';
  AddLine(text, "{}{}{}:", Counted(std::ssize(outcome.causes), "cause"),
          groups.size() == outcome.causes.size() ? "" : " in " + Counted(std::ssize(groups), "place"),
          groups.size() == 1         ? ""
          : outcome.baseline.empty() ? ", earliest first"
                                     : ", new ones first");
  size_t unlisted = outcome.causes.size();
  for (size_t i = 0; i < std::min(groups.size(), kCausesListed); ++i) {
    unlisted -= AddCausesOfLine(text, outcome, i + 1, groups[i], close_up);
  }
  if (unlisted > 0) AddLine(text, "    and {} more in report.html", unlisted);
}

void AddFirstFailures(std::string& text, const Outcome& outcome) {
  size_t listed = 0;
  for (const RunSummary& run : outcome.runs) {
    for (const RowBrief& row : run.first_failures) {
      if (listed == kRowsListed) return;
      if (listed++ == 0) text += outcome.causes.empty() ? "\nFirst failures:\n" : "\nFirst other failures:\n";
      AddLine(text, "  {}: {}", QualifiedName(run, row.name), row.reason);
    }
  }
}

void AddCounts(std::string& text, const Outcome& outcome, bool colour) {
  const Counts counts = TotalCounts(outcome.runs);
  text += '\n';
  text += fmt::format("{}: {}\n", Painted(StatusWord(outcome.status), outcome.status.code, colour), CountsText(counts));
  if (outcome.status.only_strict) AddLine(text, "  {}", outcome.status.why);
  if (outcome.status.code == kExitPassed && counts.fail > counts.waived) AddLine(text, "  no failure is new");
  for (const auto& [reason, count] : TotalSkips(outcome.runs))
    AddLine(text, "  {} skipped: {}", Grouped(count), reason);
}

}  // namespace

std::string TerminalSummary(const Outcome& outcome, const TerminalStyle& style) {
  std::string text;
  if (!outcome.baseline.empty() || outcome.command == "sweep")
    text = fmt::format("{}\n\n", fmt::join(NewsLines(outcome), "\n  "));
  AddInputs(text, outcome);
  for (const RunSummary& run : outcome.runs) {
    for (const std::string& note : run.notes) AddLine(text, "{}", QualifiedName(run, note));
  }
  AddChanges(text, outcome);
  const bool is_few = outcome.command == "diff" && !outcome.runs.front().close_ups.empty();
  if (is_few) AddCloseUps(text, outcome.runs.front().close_ups, style.colour);
  // Beside the close-ups, only a cause with a role or a waiver to paste says anything more.
  const auto says_more = [](const Cause& cause) { return cause.role != Role::kNone || cause.IsNews(); };
  if (!is_few || std::ranges::any_of(outcome.causes, says_more)) AddCauses(text, outcome, style.close_up);
  if (!is_few) AddFirstFailures(text, outcome);
  AddCounts(text, outcome, style.colour);
  if (outcome.timing.runs_resumed > 0)
    AddLine(text, "Resumed: {} not compared again", Counted(outcome.timing.runs_resumed, "finished run"));
  const auto bytes = static_cast<double>(TotalBytesRead(outcome.runs));
  const std::string place = style.out_folder.empty() ? "No results were kept." : "Results are in " + style.out_folder;
  if (bytes == 0) return text + Printable(place) + '\n';
  const std::string size = bytes < 1e8 ? fmt::format("{:.1f} MB", bytes / 1e6) : fmt::format("{:.2f} GB", bytes / 1e9);
  AddLine(text, "Read {} in {:.2f} s ({:.2f} GB/s). {}", size, outcome.timing.seconds,
          bytes / 1e9 / outcome.timing.seconds, place);
  return text;
}

std::string TerminalComplaints(const Outcome& outcome, bool colour) {
  std::string text;
  const auto add = [&](std::string_view kind, int status, const std::string& words) {
    text += fmt::format("dumpdiff: {}: {}\n", Painted(kind, status, colour), Printable(words));
  };
  size_t warnings = 0;
  int64_t errors = 0;
  for (const std::string& warning : outcome.warnings) add("warning", kExitTrouble, warning);
  for (const RunSummary& run : outcome.runs) {
    for (const std::string& warning : run.warnings) {
      if (warnings++ < kWarningsListed) add("warning", kExitTrouble, warning);
    }
    for (const RowBrief& row : run.first_errors) {
      if (errors == kRowsListed) break;
      ++errors;
      const bool names_itself = row.reason.find(row.name) != std::string::npos;
      add("error", kExitFailed, (names_itself ? "" : QualifiedName(run, row.name) + ": ") + row.reason);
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
  for (const StageTime& stage : timing.stages) {
    add_stage(stage.name, stage.seconds, stage.serial ? "  one thread" : "");
  }
  add_stage("one thread", timing.OneThreadSeconds(), "  all such stages");
  AddLine(text, "{:.3f} s of CPU time in {:.3f} s on {} threads, {}", timing.cpu_seconds, timing.seconds,
          timing.threads, timing.simd_target);
  return text;
}

}  // namespace dumpdiff
