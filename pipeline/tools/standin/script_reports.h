// The stand-ins for parse_dump_tensors.py and pass_compare.py: further report writers on `verify` and `passes`.
#pragma once

#include <string>

#include "pipeline/model/run_summary.h"
#include "pipeline/sources/passes/pass_steps.h"

namespace dumpdiff {

struct ScriptReport {
  std::string path;
  RunSummary summary;
};

// Writes the report, its DETAIL files and the .data files. Throws if it cannot. `verify_path` may be empty.
ScriptReport WriteDumpReport(const std::string& dump_path, const std::string& verify_path);

struct PassReportOptions {
  double rtol;
  double atol;
  int detail_rows;
};

// Writes the report and its DETAIL files into the later pass's verify folder. Throws if it cannot.
ScriptReport WritePassReport(PassRequest request, const PassReportOptions& options);

}  // namespace dumpdiff
