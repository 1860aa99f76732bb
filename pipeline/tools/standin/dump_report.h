// The stand-in for parse_dump_tensors.py: a second report writer on the engine of `verify`.
#pragma once

#include <string>

#include "pipeline/model/run_summary.h"

namespace dumpdiff {

struct DumpReport {
  std::string path;
  RunSummary summary;
};

// Writes the report, its DETAIL files and the .data files. Throws if it cannot. `verify_path` may be empty.
DumpReport WriteDumpReport(const std::string& dump_path, const std::string& verify_path);

}  // namespace dumpdiff
