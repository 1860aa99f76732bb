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

struct TestCases {
  std::string xml;
  int64_t tests = 0;
  int64_t failures = 0;
  int64_t errors = 0;
  int64_t skipped = 0;

  void Add(std::string_view suite, std::string_view name, TestResult result, std::string_view message,
           const std::vector<std::string>& lines, std::string_view source = {}) {
    ++tests;
    failures += result == kFailure ? 1 : 0;
    errors += result == kError ? 1 : 0;
    skipped += result == kSkipped ? 1 : 0;
    xml += fmt::format(R"(    <testcase classname="{}" name="{}" time="0")", XmlText(suite), XmlText(name));
    if (const size_t colon = source.rfind(':'); colon != std::string_view::npos) {
      xml +=
          fmt::format(R"( file="{}" line="{}")", XmlText(source.substr(0, colon)), XmlText(source.substr(colon + 1)));
    }
    if (result == kSuccess) {
      xml += "/>\n";
      return;
    }
    xml += fmt::format(">\n      <{} message=\"{}\">", kResultElements[result], XmlText(message));
    for (const std::string& line : lines) xml += XmlText(line) + '\n';
    xml += fmt::format("</{}>\n    </testcase>\n", kResultElements[result]);
  }

  void AddSuite(std::string_view name, const TestCases& suite) {
    xml +=
        fmt::format("  <testsuite name=\"{}\" {}>\n{}  </testsuite>\n", XmlText(name), suite.Attributes(), suite.xml);
    for (const auto count : {&TestCases::tests, &TestCases::failures, &TestCases::errors, &TestCases::skipped}) {
      this->*count += suite.*count;
    }
  }

  std::string Attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="0")", tests, failures, errors,
                       skipped);
  }
};

TestResult ResultOf(const Counts& counts) {
  if (counts.error > 0) return kError;
  if (counts.fail > counts.waived) return kFailure;
  return counts.pass == 0 || counts.waived > 0 ? kSkipped : kSuccess;
}

TestCases CasesOf(const RunSummary& run) {
  TestCases cases;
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
    cases.Add(stable.empty() ? "dumpdiff" : stable,
              group.opcode.empty() ? title : fmt::format("{} ({})", title, group.opcode), result, message, lines,
              source);
  }
  return cases;
}

}  // namespace

std::string JunitXml(const Outcome& outcome) {
  TestCases all;
  for (const RunSummary& run : outcome.runs) all.AddSuite(run.identity.empty() ? "." : run.identity, CasesOf(run));
  // Too little coverage, or --strict, must not look green.
  const bool trouble = outcome.status.code == kExitTrouble;
  if (outcome.status.code != kExitPassed && all.errors + (trouble ? 0 : all.failures) == 0) {
    TestCases job;
    job.Add("dumpdiff", "exit status", trouble ? kError : kFailure, outcome.status.why,
            {CountsText(TotalCounts(outcome.runs))});
    all.AddSuite("dumpdiff", job);
  }
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"dumpdiff\" {}>\n{}</testsuites>\n",
                     all.Attributes(), all.xml);
}

}  // namespace dumpdiff
