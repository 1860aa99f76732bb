#include "pipeline/output/reports.h"

#include <unordered_map>

#include "formats/text/strings.h"
#include "pipeline/model/keys.h"
#include "pipeline/output/findings_text.h"

namespace dumpdiff {
namespace {

std::string XmlText(std::string_view text) {
  std::string escaped;
  const std::string printable = Printable(text);
  for (size_t i = 0; i < printable.size(); ++i) {
    const char c = printable[i];
    if (c == '\xEF' && (printable.compare(i, 3, "\uFFFE") == 0 || printable.compare(i, 3, "\uFFFF") == 0)) {
      escaped += "\uFFFD";  // XML has no way to write these two
      i += 2;
    } else if (c == '&' || c == '<' || c == '>' || c == '"') {
      escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&quot;";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

enum TestResult : uint8_t { kSuccess, kFailure, kError, kSkipped };
constexpr std::array<std::string_view, 4> kResultElements = {"", "failure", "error", "skipped"};

struct TestCounts {
  std::array<int64_t, 4> by_result{};

  void Add(const TestCounts& other) {
    for (size_t result = 0; result < by_result.size(); ++result) by_result[result] += other.by_result[result];
  }
  std::string Attributes() const {
    const auto [successes, failures, errors, skipped] = by_result;
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="0")",
                       successes + failures + errors + skipped, failures, errors, skipped);
  }
};

std::string TestCaseXml(std::string_view suite, std::string_view name, TestResult result, std::string_view message,
                        const std::vector<std::string>& lines, std::string_view source = {}) {
  std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" time="0")", XmlText(suite), XmlText(name));
  if (const size_t colon = source.rfind(':'); colon != std::string_view::npos)
    xml += fmt::format(R"( file="{}" line="{}")", XmlText(source.substr(0, colon)), XmlText(source.substr(colon + 1)));
  if (result == kSuccess) return xml + "/>\n";
  xml += fmt::format(">\n      <{} message=\"{}\">", kResultElements[result], XmlText(message));
  for (const std::string& line : lines) xml += XmlText(line) + '\n';
  return xml + fmt::format("</{}>\n    </testcase>\n", kResultElements[result]);
}

std::string SuiteStart(std::string_view name, const TestCounts& counts) {
  return fmt::format("  <testsuite name=\"{}\" {}>\n", XmlText(name), counts.Attributes());
}

constexpr std::string_view kSuiteEnd = "  </testsuite>\n";

TestResult ResultOf(const Counts& counts) {
  if (counts.error > 0) return kError;
  if (counts.fail > counts.waived) return kFailure;
  return counts.pass == 0 || counts.waived > 0 ? kSkipped : kSuccess;
}

TestCounts TestCountsOf(const RunSummary& run) {
  TestCounts counts;
  for (const auto& [title, group] : run.groups) ++counts.by_result[ResultOf(group.counts)];
  return counts;
}

void WriteSuite(const RunSummary& run, const TextSink& write) {
  write(SuiteStart(run.identity.empty() ? "." : run.identity, TestCountsOf(run)));
  std::unordered_map<std::string_view, const Cause*> causes;
  for (const Cause& cause : run.causes) causes[cause.id] = &cause;
  // A CI server follows a test from night to night by its name.
  const std::string stable = StableRunName(run.name);
  for (const auto& [title, group] : run.groups) {
    const TestResult result = ResultOf(group.counts);
    std::string message = (result == kSkipped && group.counts.waived > 0 ? "waived: " : "") + group.example.reason;
    std::vector<std::string> lines;
    std::string_view source;
    bool names_own_cause = false;
    if (result != kSuccess) lines = {CountsText(group.counts), group.example.name + ": " + group.example.reason};
    for (const std::string& id : group.causes) {
      const auto found = causes.find(id);
      if (found == causes.end()) continue;
      const Cause& cause = *found->second;
      const bool begins_here = cause.func_hash.empty() || title.ends_with(cause.func_hash);
      const std::string text =
          fmt::format("{}{}: {}", begins_here ? "" : "inherited from ", HeadlineOf(cause), cause.detail);
      if (result == kFailure && (lines.size() == 2 || (begins_here && !names_own_cause))) message = text;
      names_own_cause |= begins_here;
      if (begins_here && source.empty() && !cause.source.empty()) source = cause.source.front();
      lines.insert(lines.end(), {fmt::format("cause {}: {}", id, text), cause.command});
    }
    write(TestCaseXml(stable.empty() ? "dumpdiff" : stable,
                      group.opcode.empty() ? title : fmt::format("{} ({})", title, group.opcode), result, message,
                      lines, source));
  }
  write(kSuiteEnd);
}

}  // namespace

void WriteJunitXml(const Outcome& outcome, const TextSink& write) {
  TestCounts all;
  for (const RunSummary& run : outcome.runs) all.Add(TestCountsOf(run));
  // Too little coverage, or --strict, must not look green.
  const TestResult of_job = outcome.status.code == kExitTrouble ? kError : kFailure;
  const bool adds_job = outcome.status.code != kExitPassed && all.by_result[kError] + all.by_result[of_job] == 0;
  TestCounts job;
  job.by_result[of_job] = adds_job ? 1 : 0;
  all.Add(job);
  write(
      fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"dumpdiff\" {}>\n", all.Attributes()));
  for (const RunSummary& run : outcome.runs) WriteSuite(run, write);
  if (adds_job) {
    write(SuiteStart("dumpdiff", job));
    write(TestCaseXml("dumpdiff", "exit status", of_job, outcome.status.why, {CountsText(TotalCounts(outcome.runs))}));
    write(kSuiteEnd);
  }
  write("</testsuites>\n");
}

}  // namespace dumpdiff
