// One accuracy case of the FlashAttention harness, a folder, as a source.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compare/attention/layout.h"
#include "pipeline/engine/source.h"
#include "pipeline/sources/attention/backend.h"

namespace dumpdiff {

// Whether a folder with these files is a case: it has cpu_out, gpu_out or npu_out, or all of q, k and v.
bool IsCaseFolder(const std::vector<std::string>& file_names);

struct CaseOptions {
  // Else the case is part of a sweep, which prints no report of it, and where fa-v1 stands in for the rule pypto.
  bool on_its_own = false;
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

  // If there are `parameters`, the case is first produced from them.
  std::string parameters;
  std::shared_ptr<Backends> backends;
};

// Its rows are `attn`, `lse` where that is checked, and the informational `attn:cpu-gpu` and `attn:gpu-npu`.
std::unique_ptr<Source> MakeCaseSource(std::string path, const std::string& name, CaseOptions options = {});

}  // namespace dumpdiff
