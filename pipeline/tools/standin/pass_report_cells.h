// The rows of pass_compare.py's report, up to the result columns.
#pragma once

#include "pipeline/sources/passes/pass_steps.h"
#include "pipeline/tools/standin/script_cells.h"

namespace dumpdiff {

class PassReportCells {
 public:
  PassReportCells(PassStep step, bool any_unpaired) : step_(std::move(step)), any_unpaired_(any_unpaired) {}

  ScriptCells OfPaired(size_t number, const Operation& after, const Operation& before) const;
  // An unpaired row has its verdict and reason already.
  ScriptCells OfUnpaired(size_t number, const Operation& after, IndexColumn key, bool key_is_absent) const;

 private:
  ScriptCells OfLater(size_t number, const IndexRow& row) const;

  PassStep step_;
  bool any_unpaired_;
};

}  // namespace dumpdiff
