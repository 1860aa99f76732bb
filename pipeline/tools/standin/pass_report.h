// The stand-in for pass_compare.py: a second report writer on the pairing of `passes`.
#pragma once

#include <string>

#include "pipeline/model/run_summary.h"
#include "pipeline/sources/passes/pass_steps.h"

namespace dumpdiff {

struct PassReportOptions {
  double rtol;
  double atol;
  int detail_rows;
};

struct PassReport {
  std::string path;
  RunSummary summary;
};

// Writes the report and its DETAIL files into the later pass's verify folder. Throws if it cannot.
PassReport WritePassReport(PassRequest request, const PassReportOptions& options);

}  // namespace dumpdiff
