#include "pipeline/tools/standin/dump_report_cells.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dumpdiff {
namespace {

// The apostrophe keeps a spreadsheet from rounding a long number.
template <typename Number>
std::string WithApostrophe(Number number) {
  return fmt::format("{}'", number);
}

}  // namespace

std::string DumpReportCells::Flag(Operand operand) const {
  return June() ? OperandText(operand) : fmt::format("{}{}", operand.is_output ? 'o' : 'i', operand.index);
}

std::string DumpReportCells::DumpShape(const Shape& shape) const {
  return June() ? fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "") : ShapeText(shape);
}

std::string DumpReportCells::GoldenShape(const Golden* golden) const {
  return fmt::format("[{}]", fmt::join(golden != nullptr ? golden->ValidShape() : Shape{}, June() ? ", " : ","));
}

std::string DumpReportCells::LoopsCell(const Loops& loops, const std::string& golden_loops) const {
  if (!June()) return golden_loops.empty() ? LoopsText(loops) : "=";
  std::vector<std::string> items;
  for (const LoopValue& loop : loops) items.push_back(fmt::format("'{}': {}", loop.name, loop.value));
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

IndexRow DumpReportCells::IndexRowOf(const Golden* golden) const {
  return golden != nullptr ? catalog_->Index().RowAt(golden->position).value_or(IndexRow{}) : IndexRow{};
}

void DumpReportCells::AddGolden(const Golden* golden, const IndexRow& row, ScriptCells& cells) const {
  const bool typed = golden != nullptr && golden->type != nullptr;
  cells.insert(cells.end(), {{"A>PHASE_NAME", std::string(row[IndexColumn::kPhase])},
                             {Column("A>validshape", "A>:validshape"), GoldenShape(golden)},
                             {Column("A>datatype", "A>:datatype"),
                              std::string(typed ? golden->type->name : row[IndexColumn::kDataType])},
                             {"A>FILENAME", golden != nullptr ? FileCell(catalog_->PathOf(*golden)) : ""}});
  if (June() || golden == nullptr) return;
  using enum IndexColumn;
  constexpr std::array<std::pair<std::string_view, IndexColumn>, 12> kCopied = {{
      {"PATH_FUNC:hash", kPathHash},
      {"A>:rawmagic", kRawMagic},
      {"A>:format", kFormat},
      {"A>:symbol", kSymbol},
      {"A>:magic", kMagic},
      {"A>:offset", kOffset},
      {"A>EVAL:dynvalidshape", kDynamicValidShape},
      {"A>:opmagic", kOpMagic},
      {"A>:opcode", kOpcode},
      {"A>OP_ATTR_SYM_OFFSET", kCopyOffset},
      {"A>OP_ATTR_ATOMIC", kAtomic},
      {"A>OP_IO_FLAG", kIoFlag},
  }};
  for (const auto& [name, column] : kCopied) cells.emplace_back(name, row[column]);
}

ScriptCells DumpReportCells::OfTile(const LoadedTile& tile, const DumpName& name, const Row& row,
                                    const std::string& data_path) const {
  const DumpHeader& header = tile.dump->header;
  const Ticks execution = row.task->execution.value_or(Ticks{});
  const Golden* golden = tile.match.golden != nullptr && !tile.match.golden->file.empty() ? tile.match.golden : nullptr;
  const IndexRow index_row = IndexRowOf(golden);
  const std::string golden_loops(header.loops.empty() ? "" : index_row[IndexColumn::kLoopInfo]);
  ScriptCells cells = {{"B>PHASE_NAME", "task_dump"}};
  if (!June()) cells.emplace_back("B>version", "1");
  cells.emplace_back("B>headSize", std::to_string(header.size));
  if (!June()) cells.emplace_back("B>opId", std::to_string(header.op_id));
  cells.insert(cells.end(), {{"B>funcId", std::to_string(header.func_id)},
                             {"B>taskId", std::to_string(header.task_id)},
                             {"ROOT_CALL:opmagic", std::to_string(header.callop)},
                             {Column("blockIdx", "B>blockIdx"), std::to_string(header.core)},
                             {"ROOT_CALL:rawmagic", std::to_string(header.raw_magic)},
                             {"B>execStart", WithApostrophe(execution.start)},
                             {"B>execEnd", WithApostrophe(execution.end)},
                             {"ROOT_FUNC:hash", WithApostrophe(header.root_hash)},
                             {"FUNC:hash", WithApostrophe(header.func_hash)},
                             {"B>TIMESTAMP", WithApostrophe(header.time_stamp)},
                             {Column("B>validshape", "B>:validshape"), DumpShape(header.shape)},
                             {Column("B>offset", "B>OP_ATTR_SYM_OFFSET"), DumpShape(header.offset)},
                             {Column("B>rawShape", "B>:rawshape"), DumpShape(header.raw_shape)},
                             {"B>tensorAddr", WithApostrophe(header.address)},
                             {"B>loopVarCount", std::to_string(header.loops.size())},
                             {"B>loopVarInfos", LoopsCell(header.loops, golden_loops)},
                             {Column("B>datatype", "B>:datatype"), std::string(header.type->name)},
                             {"IO_FLAG", Flag(name.operand)},
                             {"B>seqNo", std::to_string(name.seq)},
                             {"B>FILENAME", FileCell(data_path)}});
  if (!June()) {
    cells.emplace_back("B>EXEC_TIMESTAMP", WithApostrophe(name.operand.is_output ? execution.end : execution.start));
    cells.emplace_back("LOOP_INFO", golden_loops);
  }
  if (golden != nullptr) AddGolden(golden, index_row, cells);
  return cells;
}

ScriptCells DumpReportCells::OfMerged(const MergedTensor& tensor, const std::string& data_path) const {
  const DumpHeader& header = tensor.header;
  const IndexRow index_row = IndexRowOf(tensor.golden);
  const std::string golden_loops(index_row[IndexColumn::kLoopInfo]);
  ScriptCells cells = {{"ROOT_CALL:rawmagic", std::to_string(header.raw_magic)},
                       {"IO_FLAG", Flag(tensor.operand)},
                       {Column("B>rawShape", "B>:rawshape"), DumpShape(header.raw_shape)},
                       {Column("B>datatype", "B>:datatype"), std::string(header.type->name)},
                       {"B>loopVarInfos", June() && tensor.loops_differ ? "" : LoopsCell(header.loops, golden_loops)},
                       {"B>FILENAME", FileCell(data_path)}};
  for (const char* column : {"ROOT_FUNC:hash", "FUNC:hash", "B>execStart", "B>execEnd"})
    cells.emplace_back(column, "0'");
  for (const char* column : {"B>TIMESTAMP", "B>tensorAddr"}) cells.emplace_back(column, "nan'");
  if (!June()) cells.insert(cells.end(), {{"B>EXEC_TIMESTAMP", "nan'"}, {"LOOP_INFO", golden_loops}});
  AddGolden(tensor.golden, index_row, cells);
  // Without a golden in any tile's row, these columns are first used here, where the script sets the phase later.
  const auto phase =
      std::find_if(cells.begin(), cells.end(), [](const auto& cell) { return cell.first == "A>PHASE_NAME"; });
  std::swap(phase[0], phase[1]);
  std::rotate(phase + 1, phase + 3, phase + 4);
  return cells;
}

ScriptCells DumpReportCells::OfUnreadable(const std::string& data_path) const {
  return {{"B>PHASE_NAME", "task_dump"}, {"B>FILENAME", FileCell(data_path)}};
}

}  // namespace dumpdiff
