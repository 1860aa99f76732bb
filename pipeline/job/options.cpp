#include "pipeline/job/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compare/rules/rule.h"
#include "compare/three_way/three_way.h"
#include "formats/tensor_files/text_tensor.h"
#include "formats/text/spelling.h"
#include "pipeline/judge/growth.h"
#include "pipeline/judge/repeats.h"

namespace dumpdiff {
namespace {

Arguments Joined(std::initializer_list<Arguments> lists) {
  Arguments all;
  for (const Arguments& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Arguments OutArguments(JobSpec& spec) {
  return {{"--out", &spec.out, "Folder for the results", "DIR"},
          {"--no-out", &spec.no_out, "Keep no results"},
          {"--json", &spec.json, "Print summary.json, and nothing else, on standard output"}};
}

Argument QuietArgument(JobSpec& spec) { return {"--quiet", &spec.quiet, "Print only warnings and errors"}; }

Argument FailOnArgument(JobSpec& spec) {
  return {"--fail-on", &spec.fail_on, "Which failures give exit status 1", "WHICH", false, {"any", "new"}};
}

Argument MinCoverageArgument(JobSpec& spec) {
  const char* help = "Exit 2 if a run or device compares a smaller share of its rows and missing goldens";
  return {"--min-coverage", &spec.min_coverage, help, "SHARE", false, {}, {{0, 1}}};
}

Arguments VerifyArguments(JobSpec& spec) {
  return {{"RUN", &spec.run, "The run folder"},
          {"--dump_tensor_path", &spec.dump_tensor_path, "Folder of dumps, instead of those in RUN", "DIR"},
          {"--verify_path", &spec.verify_path, "Folder of goldens, instead of the one in RUN", "DIR"},
          {"--profile", &spec.profile, "Profile, instead of the one in RUN", "FILE"},
          MinCoverageArgument(spec)};
}

Arguments PassesArguments(JobSpec& spec) {
  return {{"RUN", &spec.folders, "A run or verify folder, or two of them"},
          {"--p", &spec.passes, "Two passes (default: each saved phase and the next)", "PASS", false, {}, {}, 2},
          {"--verify_path", &spec.verify_paths, "One or two verify folders, instead of RUN", "DIR", false, {}, {}, -1},
          {"--func", &spec.functions, "Only these function paths", "NAME", false, {}, {}, -1}};
}

Arguments DiffArguments(JobSpec& spec) {
  return Joined({{{"GOLDEN", &spec.golden, "The file or folder that is right", "", true},
                  {"TESTED", &spec.tested, "The file or folder to check", "", true},
                  {"--map", &spec.maps, "Rename tensors; each * carries its text over; may be repeated", "FROM=TO"},
                  {"--benchmark", &spec.benchmark, "Judge the error by that of this third file or folder", "PATH"},
                  {"--level", &spec.level, "With --benchmark: a level of Ascend's precision standard", "LEVEL", false,
                   LevelNames()}},
                 ReadArguments(spec.dtype, spec.shape)});
}

Arguments RepeatsArguments(JobSpec& spec) {
  return Joined({{{"EXECUTION", &spec.folders, "Two or more files, folders or PyPTO runs of the same work", "", true}},
                 ReadArguments(spec.dtype, spec.shape)});
}

Arguments CasesArguments(JobSpec& spec) {
  return {
      {"--dump_dir", &spec.dump_dir, "Folder of case folders", "DIR"},
      {"--case_id", &spec.case_ids, "Only these cases, separated by commas", "ID"},
      {"--compare_mode", &spec.three_way, "Judge the NPU's error by the GPU's (three-way)"},
      {"--level", &spec.level, "Three-way at a level of Ascend's precision standard", "LEVEL", false, LevelNames()},
      {"--dtype", &spec.dtype, "The operator's type, where no case.json states it", "TYPE"},
      {"--layout", &spec.layout, "BNSD, BSND, BSH, SBH or TND, where no case.json states it", "LAYOUT"},
      {"--load_gpu_dump", &spec.gpu_dump, "Take this file as gpu_out of every selected case", "FILE"},
      {"--load_npu_dump", &spec.npu_dump, "Take this file as npu_out of every selected case", "FILE"},
      {"--recompute-golden", &spec.recompute_golden, "Compute the golden from q, k and v even if it is saved"},
      {"--verbose_diff", &spec.verbose_diff, "Report every comparison and list every failing element"},
      {"--fail_analysis", &spec.fail_analysis, "Say where failures lie: by batch, head, position and along D"},
      {"--visualize", &spec.visualize, "Write heat maps of every case as PNG files"},
      {"--viz_dir", &spec.viz_dir, "Folder for the heat maps", "DIR"},
      {"--report_interval", &spec.report_interval, "Cases between interim tables; 0 for none", "N"},
      {"--case_files", &spec.case_files, "TOML files of parameter lists: write their cases and check them", "FILE"},
      {"--backend", &spec.backends, "Run COMMAND FOLDER NAME for each case; NAME is cpu, gpu or npu", "NAME=COMMAND"},
      {"--backend-timeout",
       &spec.backend_timeout,
       "Time limit of one run of a backend",
       "SECONDS",
       false,
       {},
       {{0.001, 1e7}}},
  };
}

Arguments SweepArguments(JobSpec& spec) {
  return {{"ROOT", &spec.folders, "Folders to search", "", true},
          {"--resume", &spec.resume, "Keep the runs that an earlier sweep into --out finished"},
          {"--shard", &spec.shard, "Take only share I of N, counted from 0", "I/N"},
          {"--slurm", &spec.slurm, "Run as N shards on Slurm, merge them and wait", "N", false, {}, {{1, kMostShards}}},
          {"--sbatch", &spec.sbatch, "An option for sbatch, as --sbatch=--time=30; may be repeated", "OPTION"},
          MinCoverageArgument(spec)};
}

Arguments MergeArguments(JobSpec& spec) {
  return Joined({{{"DIR", &spec.folders, "The --out folders of all shards", "", true}},
                 OutArguments(spec),
                 {{"--baseline", &spec.baseline, "Refuse shards that were not compared with this", "DIR"},
                  FailOnArgument(spec),
                  {"--strict", &spec.strict, "As for sweep, even if the shards ran without it"},
                  ThreadsArgument(spec.threads),
                  QuietArgument(spec)}});
}

}  // namespace

std::string_view NameOf(JobKind kind) {
  constexpr std::array<std::string_view, 7> kNames = {"verify", "passes", "diff", "cases", "sweep", "merge", "repeats"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view UsualRuleOf(JobKind kind) {
  if (kind == JobKind::kRepeats) return kRoundingRuleName;
  return kind == JobKind::kDiff ? "allclose" : kind == JobKind::kCases ? "fa-v1" : "pypto";
}

Arguments OwnArguments(JobSpec& spec) {
  constexpr std::array kTables = {VerifyArguments, PassesArguments, DiffArguments,   CasesArguments,
                                  SweepArguments,  MergeArguments,  RepeatsArguments};
  return kTables[static_cast<size_t>(spec.kind)](spec);
}

Arguments JudgingArguments(JobSpec& spec) {
  constexpr std::pair<double, double> kTolerances = {0, 1e300};
  std::vector<std::string> rules = RuleNames();
  if (spec.kind == JobKind::kDiff) rules.emplace_back(kGrowthRuleName);
  return {{"--rule", &spec.rule, fmt::format("How tensors are judged (default: {})", UsualRuleOf(spec.kind)), "NAME",
           false, rules},
          {"--rtol", &spec.rtol, "Relative tolerance (default: the rule's, by type)", "X", false, {}, kTolerances},
          {"--atol", &spec.atol, "Absolute tolerance (default: the rule's, by type)", "X", false, {}, kTolerances},
          {"--ulp", &spec.ulp, "Use the rule ulp, and allow so many steps of the type", "N", false, {}, kTolerances},
          {"--equal-nan", &spec.equal_nan, "Take NaN on both sides as a match"},
          {"--rules", &spec.rules, "TOML file of rules for particular tensors, and waivers", "FILE"}};
}

Arguments AllArguments(JobSpec& spec) {
  if (spec.kind == JobKind::kMerge) return OwnArguments(spec);
  return Joined(
      {OwnArguments(spec),
       OutArguments(spec),
       JudgingArguments(spec),
       {{"--only", &spec.only, "Report only errors and the rows whose name matches; may be repeated", "GLOB"},
        {"--cause", &spec.cause, "Report only errors and the rows of the cause with this id", "ID"},
        {"--baseline", &spec.baseline, "Earlier results, with up to 30 nights, to report what changed", "DIR"},
        FailOnArgument(spec),
        {"--strict", &spec.strict, "Also fail on anything skipped, suspect, missing or uncovered"},
        ThreadsArgument(spec.threads),
        {"--io", &spec.io, "auto reads files, large ones in parts; mmap maps them", "MODE", false, {"auto", "mmap"}},
        {"--stats", &spec.stats, "Print where the time went"},
        QuietArgument(spec)}});
}

Argument ThreadsArgument(int& threads) {
  return {"--threads", &threads,   "Threads to use (default: all cores, within any CPU quota)", "N", false,
          {},          {{1, 4096}}};
}

Arguments ReadArguments(std::string& dtype, std::string& shape) {
  return {{"--dtype", &dtype, "Type of the files that do not record one: raw, text and NumPy's V1", "TYPE"},
          {"--shape", &shape, "Shape of the files that do not record one, such as 2x3 or 2,3", "SHAPE"}};
}

ReadOptions ReadOptionsOf(const std::string& dtype, const std::string& shape) {
  ReadOptions options;
  if (!dtype.empty()) options.dtype = ParseElementType(dtype);
  if (!dtype.empty() && !options.dtype) {
    std::vector<std::string> names;
    for (const TypeInfo& info : AllTypes()) names.emplace_back(info.name);
    Refuse("--dtype: there is no type named '{}'; {}there are {}", dtype, Suggestion(dtype, names),
           fmt::join(names, ", "));
  }
  if (!shape.empty()) options.shape = ParseShapeText(shape);
  if (!shape.empty() && !options.shape) {
    Refuse("--shape: '{}' is not like 2x3, or it overflows", shape);
  }
  return options;
}

}  // namespace dumpdiff
