// `diff` of any two tensor files or folders, whose tensors are paired by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/engine/source.h"
#include "pipeline/sources/files/name_map.h"

namespace dumpdiff {

struct FilesRequest {
  std::vector<std::string> roots;  // the golden, the tested side and maybe a benchmark
  std::string out;                 // is not searched for tensors
  ReadOptions read;
  std::vector<NameMap> maps;
  std::optional<Level> level;
};

std::unique_ptr<Source> MakeFilesSource(FilesRequest request);

}  // namespace dumpdiff
