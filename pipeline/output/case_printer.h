#pragma once

#include <string>
#include <vector>

#include "pipeline/model/row_sink.h"

namespace dumpdiff {

// Prints the report of each accuracy case as it finishes, and the harness's table of cases.
class CasePrinter : public RowSink {
 public:
  // An interim table follows every `interval` cases, unless that is 0.
  CasePrinter(size_t total, int interval) : total_(total), interval_(interval) {}

  void EndRun(RunSummary& run) override;

 private:
  struct Line {
    std::string name;
    CheckBrief attention;
    CheckBrief lse;
  };

  std::string Table() const;

  size_t total_;
  int interval_;
  std::vector<Line> lines_;
};

}  // namespace dumpdiff
