// `dumpdiff extract`: a small run folder that shows one cause of a large run.
#pragma once

#include <set>
#include <string>

#include "pipeline/job/job_spec.h"
#include "pipeline/sources/pypto/dumped_run.h"

namespace dumpdiff {

struct Extract {
  std::string headline;
  size_t dumps = 0;
  std::vector<std::string> warnings;
};

// `spec` is of `verify`, and its `out` a new or empty folder. The folder is verified before it takes that name, and
// refused if it does not show the cause.
Extract ExtractCause(const JobSpec& spec, const std::string& cause_id);

// The dumps of the task at which an error begins, or of the tasks that write a merged tensor. With a `depth`, also
// those of the tasks that wrote their inexact inputs, so many times over.
std::set<size_t> DumpsAround(const DumpedRun& run, size_t root, size_t late_writer, int depth);

// Writes a run with only these dumps, and with what they need of the goldens and of the other files.
void WriteRunPart(const DumpedRun& run, const RunLayout& layout, const std::set<size_t>& dumps, size_t root,
                  const std::string& folder);

}  // namespace dumpdiff
