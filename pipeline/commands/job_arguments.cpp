#include "pipeline/commands/job_arguments.h"

#include <stdexcept>
#include <utility>

#include "pipeline/rulebook/rules_file.h"

namespace dumpdiff {

Argument ThreadsArgument(int& threads) {
  return {.name = "--threads",
          .target = &threads,
          .help = "Threads to use (default: all cores)",
          .value_name = "N",
          .range = {{1, 4096}}};
}

Argument FailOnArgument(std::string& choice) {
  return {"--fail-on", &choice, "Which failures give exit status 1", "WHICH", false, {"any", "new"}};
}

Argument MinCoverageArgument(JobOptions& options) {
  options.exit.min_coverage = 0.5;
  return {.name = "--min-coverage",
          .target = &options.exit.min_coverage,
          .help = "Exit 2 if a smaller share of the rows and missing goldens is compared",
          .value_name = "SHARE",
          .range = {{0, 1}}};
}

JobArguments::JobArguments(std::string command, std::string default_rule) {
  options_.command = std::move(command);
  options_.judge.rule.name = std::move(default_rule);
}

std::vector<Argument> JobArguments::After(std::vector<Argument> own) {
  constexpr std::pair<double, double> kTolerances = {0, 1e300};
  RuleChoice& rule = options_.judge.rule;
  own_words_ = ArgumentWords(own);
  const auto shared = own.insert(
      own.end(),
      {{"--out", &options_.out, "Folder for the results", "DIR"},
       {"--rule", &rule_, fmt::format("How tensors are judged (default: {})", rule.name), "NAME", false, RuleNames()},
       {"--rtol", &rule.rtol, "Relative tolerance (default: the rule's, by type)", "X", false, {}, kTolerances},
       {"--atol", &rule.atol, "Absolute tolerance (default: the rule's, by type)", "X", false, {}, kTolerances},
       {"--ulp", &rule.ulp, "Use the rule ulp, and allow so many steps of the type", "N", false, {}, kTolerances},
       {"--equal-nan", &equal_nan_, "Take NaN on both sides as a match"},
       {"--rules", &rules_, "TOML file of rules for particular tensors, and waivers", "FILE"},
       {"--only", &options_.judge.only, "Report only the rows whose name matches; may be repeated", "GLOB"},
       {"--baseline", &options_.baseline, "Results of an earlier night, to report what changed", "DIR"},
       FailOnArgument(fail_on_),
       {"--strict", &options_.exit.strict, "Also fail on anything skipped, suspect, missing or uncovered"},
       ThreadsArgument(options_.threads),
       {"--io",
        &io_,
        "auto reads files up to 256 KiB and maps the rest; mmap maps all",
        "MODE",
        false,
        {"auto", "mmap"}},
       {"--stats", &options_.stats, "Print where the time went"},
       {"--quiet", &options_.quiet, "Print only warnings and errors"}});
  shared_words_ = ArgumentWords({shared, own.end()});
  return own;
}

std::vector<std::string> JobArguments::Words(const std::vector<std::string_view>& except) const {
  std::vector<std::string> words = own_words_.Given(except);
  for (std::string& word : shared_words_.Given(except)) words.push_back(std::move(word));
  return words;
}

JobOptions JobArguments::Resolve(const std::string& run_flag) const {
  JobOptions options = options_;
  RuleChoice& rule = options.judge.rule;
  if (!rule_.empty() || rule.ulp) rule.name = rule_.empty() ? "ulp" : rule_;
  if (equal_nan_) rule.equal_nan = true;
  if (const std::string why = ContradictionIn(rule); !why.empty()) throw std::runtime_error(why);
  if (!rules_.empty()) {
    Result<std::shared_ptr<const Rulebook>> rules = ReadRulesFile(rules_, rule);
    if (!rules) throw std::runtime_error(rules.error().message);
    options.judge.rules = std::move(*rules);
  }
  if (io_ == "mmap") options.judge.io.read_limit = 0;
  options.exit.only_new_failures = fail_on_ == "new";
  options.own_words = own_words_.Given({run_flag});
  options.run_flag = run_flag;
  options.rule_words = shared_words_.Given(
      {"--out", "--only", "--baseline", "--fail-on", "--strict", "--threads", "--io", "--stats", "--quiet"});
  return options;
}

}  // namespace dumpdiff
