// Finds the PyPTO runs and accuracy cases below some folders.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/io/file_stamp.h"
#include "pipeline/engine/source.h"
#include "pipeline/sources/pypto/run_layout.h"

namespace dumpdiff {

struct FoundRun {
  enum class Kind : uint8_t { kPypto, kCase, kUnreadable };

  Kind kind = Kind::kPypto;
  std::string path;
  std::string name;      // relative to its root
  std::string identity;  // see Source::identity
  RunLayout layout;
  std::string error;  // why the folder is unreadable
  FileStamp stamp;    // of all that is read; see StampRun
  Sighting sighting;  // of a PyPTO run; likewise
};

void RequireRoots(const std::vector<std::string>& roots);
// The runs, sorted by root and name. The result folder `out` is not entered. Refuses a root that is no folder, and an
// `out` that would hide a run.
std::vector<FoundRun> FindRuns(const std::vector<std::string>& roots, const std::string& out);

// Asks for the size and times of each file. Returns what it found in the folders of dumps.
Listings StampRun(FoundRun& run);
// Only the part of the sighting that the names of the dumps tell.
void SightRun(FoundRun& run);

std::unique_ptr<Source> MakeRunSource(const FoundRun& run);

}  // namespace dumpdiff
