#include "formats/io/directory.h"
#include "formats/io/input_file.h"
#include "formats/io/zstd_frames.h"
#include "formats/text/csv_reader.h"
#include "pipeline/library/arguments.h"
#include "pipeline/library/bindings.h"
#include "pipeline/pypto/verify_source.h"
#include "pipeline/report/comparison_job.h"
#include "pipeline/report/result_folder.h"
#include "pipeline/rulebook/rules_file.h"

namespace dumpdiff {
namespace {

// The reports print commands that look at one cause again, so they need the request as a command line.
void SetCommandWords(const VerifyRequest& request, JobOptions& options) {
  if (!request.run.empty()) options.own_words = {request.run};
  for (const auto& [flag, path] : {std::pair("--dump_tensor_path", request.dump_tensor_path),
                                   {"--verify_path", request.verify_path},
                                   {"--profile", request.profile}}) {
    if (!path.empty()) options.own_words.insert(options.own_words.end(), {flag, path});
  }
  const RuleChoice& rule = options.judge.rule;
  std::vector<std::string>& words = options.rule_words;
  if (rule.name != RuleChoice().name) words = {"--rule", rule.name};
  for (const auto& [flag, value] : {std::pair("--rtol", rule.rtol), {"--atol", rule.atol}, {"--ulp", rule.ulp}}) {
    if (value) words.insert(words.end(), {flag, fmt::format("{}", *value)});
  }
  if (rule.equal_nan.value_or(false)) words.emplace_back("--equal-nan");
  if (!request.rules.empty()) words.insert(words.end(), {"--rules", request.rules});
}

}  // namespace

Status VerifyRun(const VerifyRequest& request) {
  JobOptions options{.command = "verify", .out = request.out, .threads = request.threads, .quiet = true};
  options.judge.rule = CheckedRuleChoice(request.rule);
  if (!request.rules.empty()) {
    Result<std::shared_ptr<const Rulebook>> rules = ReadRulesFile(request.rules, options.judge.rule);
    if (!rules) return Forward(rules);
    options.judge.rules = std::move(*rules);
  }
  options.judge.only = request.only;
  options.exit.strict = request.strict;
  options.exit.min_coverage = request.min_coverage;
  options.baseline = request.baseline;
  options.exit.only_new_failures = request.only_new_failures;
  SetCommandWords(request, options);
  Result<RunLayout> layout =
      FindRunLayout({request.run, request.dump_tensor_path, request.verify_path, request.profile});
  if (!layout) return Forward(layout);
  std::vector<std::unique_ptr<Source>> sources;
  sources.push_back(MakeVerifySource(std::move(*layout)));
  RunJob(std::move(sources), options);
  return {};
}

Status ForEachResultLine(const std::string& out, const std::function<void(const std::vector<std::string>&)>& visit) {
  const std::string path = JoinPath(out, kResultsFileName);
  const auto file = InputFile::Open(path);
  if (!file) return Forward(file);
  std::vector<std::string_view> cells;
  std::vector<std::string> texts;
  const Status read = ForEachCompressedLine((*file)->Content(), [&](std::string_view line) -> Status {
    if (!SplitCsvLine(line, ',', cells)) return Fail("a quote is left open");
    texts.clear();
    for (const std::string_view cell : cells) texts.push_back(CsvCellText(cell));
    visit(texts);
    return {};
  });
  if (!read) return Forward(path, read);
  return {};
}

std::string_view LibraryVersion() { return Version(); }

}  // namespace dumpdiff
