// The rows of parse_dump_tensors.py's report, up to the result columns.
#pragma once

#include <string>

#include "pipeline/sources/pypto/merged_tensors.h"
#include "pipeline/tools/standin/script_cells.h"

namespace dumpdiff {

class DumpReportCells {
 public:
  // `catalog` is null without goldens.
  DumpReportCells(ScriptForm form, const GoldenCatalog* catalog) : form_(form), catalog_(catalog) {}

  ScriptCells OfTile(const LoadedTile& tile, const DumpName& name, const Row& row, const std::string& data_path) const;
  ScriptCells OfMerged(const MergedTensor& tensor, const std::string& data_path) const;
  // The row of a file whose header cannot be read.
  ScriptCells OfUnreadable(const std::string& data_path) const;

  // "input0" or "i0"
  std::string Flag(Operand operand) const;

 private:
  bool June() const { return form_ == ScriptForm::kJune; }
  std::string_view Column(std::string_view june, std::string_view august) const { return June() ? june : august; }
  std::string DumpShape(const Shape& shape) const;
  std::string GoldenShape(const Golden* golden) const;
  std::string FileCell(const std::string& path) const { return June() ? path : BaseName(path); }
  std::string LoopsCell(const Loops& loops, const std::string& golden_loops) const;
  IndexRow IndexRowOf(const Golden* golden) const;
  void AddGolden(const Golden* golden, const IndexRow& row, ScriptCells& cells) const;

  ScriptForm form_;
  const GoldenCatalog* catalog_;
};

}  // namespace dumpdiff
