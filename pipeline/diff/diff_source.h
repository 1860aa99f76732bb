// `diff`: any two tensor files or folders.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/cases/three_way_judge.h"
#include "pipeline/diff/name_map.h"
#include "pipeline/engine/source.h"

namespace dumpdiff {

struct DiffRequest {
  std::string golden;
  std::string tested;
  std::string benchmark;  // empty for a two-way comparison
  std::string out;        // is not searched for tensors
  ReadOptions read;
  std::vector<NameMap> maps;
  ThreeWayChoice three_way;
  ThreeWayLog* log = nullptr;
};

// Two PyPTO runs are paired by what each tensor is, and anything else by name.
std::unique_ptr<Source> MakeDiffSource(DiffRequest request);

}  // namespace dumpdiff
