// Where the dumps, goldens and other files of a PyPTO run are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

struct DumpFolder {
  std::string path;
  std::optional<int64_t> device;
};

struct RunLayout {
  std::string name = ".";  // relative to the root that the user gave
  std::vector<DumpFolder> dump_folders;
  std::string verify_folder;  // empty without goldens
  // Each is empty if the run lacks the file.
  std::string profile;
  std::string program;
  std::string task_graph;
  std::vector<std::string> warnings;
};

// What the user gave. Any may be empty, but one of the first two is needed.
struct RunPaths {
  std::string run;
  std::string dumps;
  std::string verify;
  std::string profile;
};

// Fails, saying what was looked for and where, on a missing folder or if there is no folder of dumps.
Result<RunLayout> FindRunLayout(const RunPaths& paths);

// What there is of a run in `folder` itself; possibly nothing.
RunLayout LayoutIn(const std::string& folder);

// The run folder that dumps at `path` belong to, judged by the names of the folders above them.
std::string RunFolderOfDumps(const std::string& path);

// `path` and the folders below it, links to folders excepted.
std::vector<DumpFolder> DumpFoldersBelow(const std::string& path);

}  // namespace dumpdiff
