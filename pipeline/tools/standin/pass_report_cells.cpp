#include "pipeline/tools/standin/pass_report_cells.h"

#include <algorithm>

namespace dumpdiff {
namespace {

struct SideColumn {
  std::string_view after;
  std::string_view before;
  IndexColumn column;
};

constexpr std::array<SideColumn, 16> kSideColumns = {{
    {"B>PHASE_NAME", "A>PHASE_NAME", IndexColumn::kPhase},
    {"B>TIMESTAMP", "A>TIMESTAMP", IndexColumn::kTimeStamp},
    {"B>FILENAME", "A>FILENAME", IndexColumn::kFileName},
    {"B>FUNC:hash", "A>FUNC:hash", IndexColumn::kFuncHash},
    {"B>FUNC:funcmagic", "A>FUNC:funcmagic", IndexColumn::kFuncMagic},
    {"B>ROOT_CALL:opmagic", "A>ROOT_CALL:opmagic", IndexColumn::kCallop},
    {"B>ROOT_CALL:rawmagic", "A>ROOT_CALL:rawmagic", IndexColumn::kCallRawMagic},
    {"B>:opmagic", "A>:opmagic", IndexColumn::kOpMagic},
    {"B>:opcode", "A>:opcode", IndexColumn::kOpcode},
    {"B>:rawmagic", "A>:rawmagic", IndexColumn::kRawMagic},
    {"B>:magic", "A>:magic", IndexColumn::kMagic},
    {"B>:rawshape", "A>:rawshape", IndexColumn::kRawShape},
    {"B>:format", "A>:format", IndexColumn::kFormat},
    {"B>:shape", "A>:shape", IndexColumn::kShape},
    {"B>EVAL:dynvalidshape", "A>EVAL:dynvalidshape", IndexColumn::kDynamicValidShape},
    {"B>ROOT_FUNC:hash", "A>ROOT_FUNC:hash", IndexColumn::kRootHash},
}};

IndexRow LineOf(const SavedPhase& side, const Operation& operation) {
  return OrRefuse(side.saved->index.RowAt(operation.position));
}

// pandas holds a column of integers as floats once one of its cells is empty.
std::string PandasCell(const SavedPhase& side, const IndexRow& row, IndexColumn column, bool report_has_gaps = false) {
  constexpr std::array kMagicColumns = {IndexColumn::kPathMagic,    IndexColumn::kFuncMagic, IndexColumn::kCallop,
                                        IndexColumn::kCallRawMagic, IndexColumn::kOpMagic,   IndexColumn::kRawMagic,
                                        IndexColumn::kMagic};
  if (std::find(kMagicColumns.begin(), kMagicColumns.end(), column) != kMagicColumns.end()) {
    const bool floats = report_has_gaps || side.saved->has_empty_cell[static_cast<size_t>(column)];
    if (const Result<int64_t> value = row.Integer(column)) return fmt::format("{}{}", *value, floats ? ".0" : "");
  }
  return std::string(row[column]);
}

}  // namespace

ScriptCells PassReportCells::OfLater(size_t number, const IndexRow& row) const {
  // The space is in the script's report too.
  ScriptCells cells = {{"NO.", std::to_string(number)},
                       {"PATH_FUNC:func_magicname ", std::string(row[IndexColumn::kPathName])}};
  for (const IndexColumn column :
       {IndexColumn::kPathMagic, IndexColumn::kPathHash, IndexColumn::kLoopInfo, IndexColumn::kSymbol,
        IndexColumn::kValidShape, IndexColumn::kDataType, IndexColumn::kCopyOffset, IndexColumn::kIoFlag}) {
    cells.emplace_back(IndexColumnName(column, true), PandasCell(step_.after, row, column));
  }
  for (const SideColumn& side : kSideColumns) cells.emplace_back(side.after, PandasCell(step_.after, row, side.column));
  return cells;
}

ScriptCells PassReportCells::OfPaired(size_t number, const Operation& after, const Operation& before) const {
  ScriptCells cells = OfLater(number, LineOf(step_.after, after));
  const IndexRow row = LineOf(step_.before, before);
  for (const SideColumn& side : kSideColumns) {
    cells.emplace_back(side.before, PandasCell(step_.before, row, side.column, any_unpaired_));
  }
  return cells;
}

ScriptCells PassReportCells::OfUnpaired(size_t number, const Operation& after, IndexColumn key,
                                        bool key_is_absent) const {
  const IndexRow row = LineOf(step_.after, after);
  ScriptCells cells = OfLater(number, row);
  const std::string value = row[key].empty() ? "nan" : PandasCell(step_.after, row, key);
  AddScriptVerdict(
      ScriptForm::kAugust, "SKIP",
      key_is_absent ? fmt::format("{} : {}, not exit in golden pass", IndexColumnName(key, true), value) : "not match",
      cells);
  cells.emplace_back("AB>rtol/atol", "");
  return cells;
}

}  // namespace dumpdiff
