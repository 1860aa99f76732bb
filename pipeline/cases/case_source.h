// One accuracy case of the FlashAttention harness, a folder, as a source.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "compare/attention/layout.h"
#include "pipeline/cases/three_way_judge.h"
#include "pipeline/engine/source.h"

namespace dumpdiff {

// Whether a folder with these files is a case: it has cpu_out, gpu_out or npu_out, or all of q, k and v.
bool IsCaseFolder(const std::vector<std::string>& file_names);

// One half of a line in the table of cases.
struct CheckBrief {
  std::optional<Verdict> verdict;  // none if nothing was to be checked
  bool waived = false;
  std::optional<double> max_abs;
  std::optional<double> fail_ratio;
};

struct CaseReport {
  std::string name;
  CheckBrief attention;
  CheckBrief lse;
  std::string details;   // of the comparisons that fail
  std::string analysis;  // with `fail_analysis`, of a failing output
};

struct CaseOptions {
  // A job's default rule, pypto, is meant for dumps, so cases take fa-v1 in its place unless this is set.
  bool keep_pypto_rule = false;
  bool three_way = false;
  std::optional<Level> level;
  // For what case.json does not state.
  std::optional<ElementType> dtype;
  std::optional<Layout> layout;
  // Files that replace the folder's outputs.
  std::string gpu_dump;
  std::string npu_dump;
  bool recompute_golden = false;
  bool verbose_diff = false;
  bool fail_analysis = false;
  std::string viz_dir;  // where to write heat maps; empty for nowhere

  // Runs before the folder is read. It returns why the case fails, or nothing; an error makes the case an ERROR.
  std::function<Result<std::string>()> produce;
  // Called once for each case, in order and by one thread at a time.
  std::function<void(CaseReport)> report;
  ThreeWayLog* log = nullptr;
};

// Its rows are `attn`, `lse` where that is checked, and the informational `attn:cpu-gpu` and `attn:gpu-npu`.
std::unique_ptr<Source> MakeCaseSource(std::string path, std::string name, CaseOptions options = {});

}  // namespace dumpdiff
