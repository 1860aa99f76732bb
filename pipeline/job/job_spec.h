// All that was asked of a comparing command, as values. options.cpp says what each means.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dumpdiff {

enum class JobKind : uint8_t { kVerify, kPasses, kDiff, kCases, kSweep, kMerge, kRepeats };

inline constexpr int kMostShards = 100000;

struct JobSpec {
  JobKind kind = JobKind::kVerify;

  // verify
  std::string run;
  std::string dump_tensor_path;
  std::string verify_path;
  std::string profile;
  // passes, repeats, sweep and merge
  std::vector<std::string> folders;
  // passes
  std::vector<std::string> verify_paths;
  std::vector<std::string> passes;
  std::vector<std::string> functions;
  // diff; the last two also cases
  std::string golden;
  std::string tested;
  std::string benchmark;
  std::vector<std::string> maps;
  std::string shape;
  std::string dtype;
  std::string level;
  // cases
  std::string dump_dir = "dump_output";
  std::vector<std::string> case_ids;
  std::vector<std::string> case_files;
  std::vector<std::string> backends;
  double backend_timeout = 600;
  std::string layout;
  std::string gpu_dump;
  std::string npu_dump;
  std::string viz_dir = "viz_output";
  int report_interval = 20;
  bool three_way = false;
  bool recompute_golden = false;
  bool verbose_diff = false;
  bool fail_analysis = false;
  bool visualize = false;
  // sweep
  bool resume = false;
  std::string shard;
  int slurm = 0;
  std::vector<std::string> sbatch;

  std::string out = "dumpdiff-out";
  std::string rule;  // empty for the command's usual one
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<double> ulp;
  std::optional<bool> equal_nan;
  std::string rules;
  std::vector<std::string> only;
  std::string cause;
  std::string baseline;
  std::string fail_on = "any";
  bool strict = false;
  double min_coverage = kind == JobKind::kVerify || kind == JobKind::kSweep ? 0.5 : 0;
  int threads = 0;  // all cores
  std::string io = "auto";
  bool stats = false;
  bool quiet = false;
  bool json = false;
  bool no_out = false;
};

}  // namespace dumpdiff
