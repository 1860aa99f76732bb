// The `cases` command: all cases of a dump folder or of a sweep, with the harness's tables.
#pragma once

#include <string>
#include <vector>

#include "pipeline/cases/case_source.h"
#include "pipeline/report/comparison_job.h"

namespace dumpdiff {

struct CasesRequest {
  std::string dump_dir = "dump_output";
  std::vector<std::string> ids;
  std::vector<std::string> case_files;
  std::vector<std::string> backends;  // NAME=COMMAND
  double backend_timeout = 600;
  int report_interval = 20;
  CaseOptions options;
};

// Returns the exit status, or throws for bad usage.
int RunCases(const CasesRequest& request, JobOptions job);

}  // namespace dumpdiff
