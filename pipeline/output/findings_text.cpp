#include "pipeline/output/findings_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "formats/io/file_stamp.h"
#include "formats/tensor_files/tensor_writer.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// The counts that are not zero, each before its words.
std::vector<std::string> PhrasesOf(std::initializer_list<std::pair<int64_t, std::string>> counts) {
  std::vector<std::string> phrases;
  for (const auto& [count, words] : counts) {
    if (count > 0) phrases.push_back(Grouped(count) + ' ' + words);
  }
  return phrases;
}

std::vector<std::string> KernelTimeLines(const Outcome& outcome, size_t limit) {
  std::vector<std::pair<const RunSummary*, const KernelTimeChange*>> changes;
  for (const RunSummary& run : outcome.runs) {
    for (const KernelTimeChange& change : run.changes.kernel_times) changes.emplace_back(&run, &change);
  }
  const auto size = [](const auto& each) { return std::abs(std::log(each.second->ratio)); };
  std::stable_sort(changes.begin(), changes.end(), [&](const auto& a, const auto& b) { return size(a) > size(b); });
  std::vector<std::string> lines;
  for (const auto& [run, change] : std::span(changes).first(std::min(changes.size(), limit))) {
    lines.push_back(QualifiedName(
        *run, fmt::format("kernel {}{} is {}: it takes {:.2f} times as long ({})", change->func_hash,
                          change->opcode.empty() ? "" : " (" + change->opcode + ")",
                          change->ratio > 1 ? "slower" : "faster", change->ratio, Counted(change->tasks, "task"))));
  }
  if (changes.size() > limit)
    lines.push_back(fmt::format("{} more changed times in summary.json", changes.size() - limit));
  return lines;
}

std::string SymptomTextOf(const Cause& cause) {
  return cause.symptom == NameOf(Symptom::kUnknown) ? "unknown symptom" : cause.symptom;
}

std::string OpcodeTextOf(const Cause& cause) { return cause.opcode.empty() ? "" : " (" + cause.opcode + ")"; }

// What went wrong with the input at which a cause begins; empty if it begins at an output.
std::string InputFaultText(const Cause& cause, std::string_view reader) {
  if (cause.role == Role::kOverwritten) return fmt::format("memory overwritten before {} read it", reader);
  if (cause.role == Role::kReadEarly) return fmt::format("{} read an input before it was written", reader);
  if (cause.role == Role::kBadInput) return fmt::format("bad input to {}", reader);
  return cause.role == Role::kUnknown ? fmt::format("input of unknown origin to {}", reader) : "";
}

}  // namespace

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

std::string QualifiedName(const RunSummary& run, const std::string& name) {
  return run.name == "." || run.name == name ? name : fmt::format("{}: {}", run.name, name);
}

std::string LargestErrorText(const Row& row) {
  if (!row.compared || !row.figures) return "";
  if (row.figures->UnsharedNonFinite() > 0) return "not finite";
  return row.figures->FinitePairs() > 0 ? fmt::format("{:.3g}", static_cast<double>(row.figures->max_abs)) : "";
}

std::vector<std::string> RulesUsed(const Outcome& outcome) {
  std::set<std::string> rules;
  for (const RunSummary& run : outcome.runs) rules.insert(run.rules.begin(), run.rules.end());
  return rules.empty() ? std::vector{outcome.rule.name} : std::vector(rules.begin(), rules.end());
}

std::vector<std::string> Provisos(const Outcome& outcome) {
  std::vector<std::string> provisos;
  const auto chosen = std::ranges::find_if(outcome.runs, [](const RunSummary& run) { return !run.selection.empty(); });
  if (chosen != outcome.runs.end()) provisos.push_back(fmt::format("only the rows of{} count", chosen->selection));
  const Counts counts = TotalCounts(outcome.runs);
  if (const int64_t old = counts.fail - counts.waived - counts.newly_failing;
      outcome.policy.only_new_failures && old > 0)
    provisos.push_back(fmt::format("--fail-on new lets {} pass", Counted(old, "known failure")));
  if (counts.waived > 0) provisos.push_back(fmt::format("waivers cover {}", Counted(counts.waived, "failure")));
  const auto excused = std::ranges::count_if(outcome.runs, [](const RunSummary& run) { return !run.excuse.empty(); });
  if (excused > 0)
    provisos.push_back(fmt::format("waivers excuse {} for being lost or incomplete", Counted(excused, "run")));
  return provisos;
}

std::string_view StatusWord(const ExitStatus& status) {
  constexpr std::array<std::string_view, 3> kWords = {"PASS", "FAIL", "TROUBLE"};
  return kWords.at(status.code);
}

std::string CountsText(const Counts& counts) {
  std::string text = fmt::format("{} pass, {} fail, {} skip, {} error", Grouped(counts.pass), Grouped(counts.fail),
                                 Grouped(counts.skip), Grouped(counts.error));
  for (const std::string& phrase : PhrasesOf({{counts.suspect, "suspect"},
                                              {counts.waived, "waived"},
                                              {counts.missing, "goldens missing a dump"},
                                              {counts.uncovered, "partly uncovered"},
                                              {counts.weak, "too weak to fail"}})) {
    text += ", " + phrase;
  }
  return text;
}

std::string CauseCountsText(const Cause& cause, bool has_baseline) {
  std::string text = Counted(cause.origins, cause.role == Role::kOrigin ? "origin" : "tensor");
  for (const std::string& phrase :
       PhrasesOf({{cause.inherited, "inherited"},
                  {has_baseline ? cause.new_failures : 0, "newly failing"},
                  {cause.worse, "worse"},
                  {cause.flaky, fmt::format("flaky (failing on {:.0f}% of nights)", 100 * cause.failing_share)},
                  {cause.waived, "waived"}})) {
    text += ", " + phrase;
  }
  if (!cause.owner.empty()) text += ", owner " + cause.owner;
  if (cause.runs > 1) text += ", in " + Counted(cause.runs, "run");
  return cause.failing == 0 ? text + ", only suspect" : text;
}

std::string ChangeCountsText(const Changes& changes) {
  const std::vector<std::string> phrases =
      PhrasesOf({{changes.new_failure, changes.new_failure == 1 ? "new failure" : "new failures"},
                 {changes.still_failing, fmt::format("still failing (since {})", changes.failing_since)},
                 {changes.worse, "worse"},
                 {changes.flaky, "flaky"},
                 {changes.fixed, "fixed"},
                 {changes.drifted, "drifted"},
                 {changes.added, "added"},
                 {changes.vanished, "vanished"},
                 {changes.no_longer_compared, "no longer compared"}});
  return phrases.empty() ? "no changes" : fmt::format("{}", fmt::join(phrases, ", "));
}

std::vector<std::string> ChangeDetails(const Outcome& outcome, size_t limit) {
  std::vector<std::string> lines;
  for (const RunSummary& run : outcome.runs) {
    for (const RowBrief& row : run.first_changes) {
      if (lines.size() < limit) lines.push_back(fmt::format("{} {}", QualifiedName(run, row.name), row.reason));
    }
  }
  Changes in_other_runs;  // a lost run is named as a whole
  for (const RunSummary& run : outcome.runs) {
    if (run.lost.empty()) in_other_runs.Add(run.changes);
  }
  const std::vector<std::string>& keys = in_other_runs.vanished_keys;
  for (size_t i = 0; i < std::min(keys.size(), limit); ++i) lines.push_back("vanished: " + keys[i]);
  for (std::string& line : KernelTimeLines(outcome, limit)) lines.push_back(std::move(line));
  return lines;
}

std::string FaultTextOf(const Cause& cause) {
  std::string symptom = SymptomTextOf(cause);
  if (!cause.operation.empty()) {
    const std::string input_fault = InputFaultText(cause, cause.operation);
    return input_fault.empty() ? fmt::format("{} in {}", symptom, cause.operation)
                               : fmt::format("{}: {}", input_fault, symptom);
  }
  if (cause.func_hash.empty()) return symptom + OpcodeTextOf(cause);
  const std::string kernel = "kernel " + cause.func_hash + OpcodeTextOf(cause);
  const std::string input_fault = InputFaultText(cause, kernel);
  return input_fault.empty() ? fmt::format("{} in {}", symptom, kernel) : fmt::format("{}: {}", input_fault, symptom);
}

std::string HeadlineOf(const Cause& cause) {
  if (cause.source.empty()) return FaultTextOf(cause);
  if (!cause.operation.empty()) return fmt::format("{}: {}", cause.source.front(), FaultTextOf(cause));
  const std::string input_fault = InputFaultText(cause, "this line");
  // What such an input holds says nothing about the fault.
  if (cause.role == Role::kReadEarly) return fmt::format("{}: {}", cause.source.front(), input_fault);
  return fmt::format("{}: {}{}{}{}{}", cause.source.front(), input_fault, input_fault.empty() ? "" : ": ",
                     SymptomTextOf(cause), OpcodeTextOf(cause),
                     cause.source.size() > 1 ? fmt::format(", the likeliest of {} lines", cause.source.size()) : "");
}

std::string KernelText(const Cause& cause) {
  constexpr size_t kMostOtherLines = 6;
  if (cause.source.empty()) return "";
  std::vector<std::string> phrases;
  if (!cause.func_hash.empty()) phrases.push_back("kernel " + cause.func_hash);
  if (const std::span others = std::span(cause.source).subspan(1); !others.empty()) {
    const size_t shown = std::min(others.size(), kMostOtherLines);
    phrases.push_back(fmt::format("less likely {}{}", fmt::join(others.first(shown), ", "),
                                  shown < others.size() ? fmt::format(" and {} more", others.size() - shown) : ""));
  }
  return fmt::format("{}", fmt::join(phrases, "; "));
}

std::vector<std::string> WaiverToPaste(const Cause& cause) {
  constexpr int64_t kTwoWeeks = int64_t{14} * 24 * 3600 * 1000000000;
  constexpr size_t kMostRunsNamed = 8;
  if (cause.new_in.empty() || cause.failing == cause.waived) return {};
  const auto pattern = [](const std::string& name) { return fmt::format("\"{}\"", JsonEscaped(GlobEscaped(name))); };
  std::vector<std::string> lines = {"[[waiver]]", "cause = " + pattern(cause.id)};
  if (cause.new_in.size() <= kMostRunsNamed && std::ranges::count(cause.new_in, "") == 0) {
    std::vector<std::string> runs(cause.new_in.size());
    std::ranges::transform(cause.new_in, runs.begin(), pattern);
    lines.push_back(runs.size() == 1 ? "run = " + runs.front() : fmt::format("run = [{}]", fmt::join(runs, ", ")));
  }
  lines.insert(lines.end(),
               {"reason = \"being looked into\"", "expires = " + UtcText(Now() + kTwoWeeks).substr(0, 10)});
  return lines;
}

std::vector<std::vector<const Cause*>> NewsFirstByLine(const std::vector<Cause>& causes) {
  std::vector<const Cause*> ordered(causes.size());
  std::transform(causes.begin(), causes.end(), ordered.begin(), [](const Cause& cause) { return &cause; });
  std::stable_partition(ordered.begin(), ordered.end(), [](const Cause* cause) { return cause->IsNews(); });
  std::vector<std::vector<const Cause*>> groups;
  std::unordered_map<std::string_view, size_t> group_of_line;
  for (const Cause* cause : ordered) {
    const size_t group = cause->source.empty()
                             ? groups.size()
                             : group_of_line.try_emplace(cause->source.front(), groups.size()).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(cause);
  }
  return groups;
}

}  // namespace dumpdiff
