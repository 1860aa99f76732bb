#include "pipeline/tools/demo/run_writer.h"

#include <stdexcept>

#include "formats/core/element_codec.h"
#include "formats/pypto/interpreter_checks.h"
#include "formats/pypto/profile.h"
#include "formats/pypto/program.h"
#include "formats/pypto/task_graph.h"
#include "formats/text/csv_writer.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kCodegenPhase = "Pass_37_CodegenPreproc";
constexpr std::string_view kExpandPhase = "Pass_05_ExpandFunction";
constexpr std::string_view kSimulatedPathName = "TENSOR_main_PATH0";
constexpr uint64_t kNanosecondsPerTick = 20;

const PyptoType& SimulatedType(const Tensor& tensor) {
  const PyptoType* type = PyptoTypeOf(tensor.view.type);
  if (type == nullptr || type->packed) throw std::invalid_argument("this type cannot be simulated");
  return *type;
}

std::string IndexPathIn(const std::string& verify) {
  for (const std::string_view phase : {kCodegenPhase, kTensorGraphPhase}) CreateFolder(JoinPath(verify, phase));
  return JoinPath(verify, kIndexFileName);
}

template <typename CellOf>
std::string IndexLine(CellOf cell_of) {
  CsvWriter csv;
  for (size_t column = 0; column < kIndexColumnCount; ++column) csv.Verbatim(cell_of(static_cast<IndexColumn>(column)));
  csv.EndRow();
  return csv.Take();
}

}  // namespace

Tensor MakeTensor(ElementType type, const Shape& shape, const std::vector<double>& values) {
  if (std::ssize(values) != ElementCount(shape)) throw std::invalid_argument("the values do not fill the shape");
  const size_t bytes = BytesOf(type);
  std::vector<std::byte> elements(values.size() * bytes);
  for (size_t i = 0; i < values.size(); ++i) EncodeElement(type, values[i], &elements[i * bytes]);
  return Tensor::Owning(std::move(elements), type, shape);
}

RunWriter::RunWriter(std::string folder, const RunOptions& options)
    : folder_(std::move(folder)),
      options_(options),
      dumps_(JoinPath(folder_, fmt::format("dump_tensor_{}/device_{}", 30417 + options.night, options.device))),
      verify_(JoinPath(folder_, options.generation >= 3 ? "verify" : "verify_20260601_020000_000000")),
      index_(IndexPathIn(verify_)),
      clock_(5'120'000'000'000 + options.night * uint64_t{86'400'000'000'000}) {
  CreateFolder(dumps_);
  index_.Write(IndexLine([&](IndexColumn column) { return IndexColumnName(column, options.generation == 4); }));
}

std::vector<std::string> RunWriter::AddTask(const SimulatedTask& task, const SimulatedOperands& inputs,
                                            const SimulatedOperands& outputs) {
  std::vector<std::string> paths;
  WriteDumps(task, inputs, false, paths);
  std::string& profiled = profile_[task.core];
  profiled += fmt::format(R"({}{{"execEnd": {}, "execStart": {}, "seqNo": {}, "taskId": {}}})",
                          profiled.empty() ? "" : ",\n", (clock_ + task.nanoseconds) / kNanosecondsPerTick,
                          clock_ / kNanosecondsPerTick + 1, static_cast<int16_t>(task.seq), task.id);
  clock_ += task.nanoseconds;
  WriteDumps(task, outputs, true, paths);
  clock_ += 700;
  program_.AddTask(task, inputs, outputs);
  if (task.interpreter_gave_up) {
    CreateFolder(JoinPath(verify_, kExpandPhase));
    exceptions_ += fmt::format("{},{},{},{},EXCEPTION\n", kCodegenPhase, kSimulatedPathName, kSimulatedPathMagic,
                               LoopsText(task.loops));
  }
  for (uint32_t i = 0; i < inputs.size(); ++i) AddOperandRows(task, inputs[i], {false, i});
  for (uint32_t i = 0; i < outputs.size(); ++i) AddOperandRows(task, outputs[i], {true, i});
  return paths;
}

void RunWriter::WriteDumps(const SimulatedTask& task, const SimulatedOperands& operands, bool outputs,
                           std::vector<std::string>& paths) const {
  for (uint32_t i = 0; i < operands.size(); ++i) {
    const SimulatedOperand& operand = operands[i];
    if (!operand.device) continue;
    const uint64_t usual_address = 0x124000000000 + (uint64_t{1} << 32) * operand.raw_magic + 0x200000 * options_.night;
    const DumpHeader header{.generation = options_.generation,
                            .op_id = task.id & 0xFFFF,
                            .func_id = task.id >> 16,
                            .task_id = task.id,
                            .callop = task.callop,
                            .core = task.core,
                            .raw_magic = operand.raw_magic,
                            .type = &SimulatedType(*operand.device),
                            .root_hash = kSimulatedRootHash,
                            .func_hash = task.func_hash,
                            .time_stamp = clock_ + (outputs ? task.output_delay : 0),
                            .address = operand.address != 0 ? operand.address : usual_address,
                            .shape = operand.device->view.shape,
                            .offset = operand.offset,
                            .raw_shape = operand.raw_shape,
                            .loops = task.loops};
    paths.push_back(JoinPath(dumps_, DumpFileName(header, task.seq, {outputs, i})));
    WriteFile(paths.back(), EncodeDumpHeader(header).append(AsText(DenseCopy(operand.device->view))));
  }
}

void RunWriter::AddOperandRows(const SimulatedTask& task, const SimulatedOperand& operand, Operand position) {
  using enum IndexColumn;
  if (!operand.golden) return;
  const bool has_call = !task.interpreter_gave_up;
  const int64_t copy_magic = has_call ? CopyMagicInLeaf(position) : CopyMagicInTileGraph(task.callop, position);
  const int64_t local_magic = CopyMagicInLeaf(position) - 19000;
  const auto cells_of = [&](std::string opcode, int64_t steps_before_copy) {
    return Cells{{kPhase, std::string(has_call ? kCodegenPhase : kExpandPhase)},
                 {kCallop, has_call ? std::to_string(task.callop) : ""},
                 {kFuncHash, fmt::format("{}'", task.func_hash)},
                 {kRawMagic, std::to_string(local_magic - steps_before_copy)},
                 {kOpMagic, std::to_string(copy_magic - steps_before_copy)},
                 {kOpcode, std::move(opcode)}};
  };
  if (operand.untouched) {
    AddRow(cells_of("L0C_COPY_UB", 0), task.loops, *operand.golden, false);  // the sign of a mix half
    return;
  }
  Cells copy =
      cells_of(fmt::format("{}COPY_{}", operand.reshaping ? "RESHAPE_" : "", position.is_output ? "OUT" : "IN"), 0);
  copy.insert({{kCopyOffset, ShapeText(operand.offset)},
               {kAtomic, operand.atomic ? "True" : "False"},
               {kFormat, operand.nz ? "TILEOP_NZ" : "TILEOP_ND"}});
  if (has_call && !operand.reshaping) {
    copy[kCallRawMagic] = std::to_string(operand.raw_magic);
  } else if (position.is_output) {
    copy[kRawMagic] = std::to_string(operand.raw_magic);
  } else {
    copy.insert({{kInputFileNames, fmt::format("tensor_Incast_{}.data", operand.raw_magic)},
                 {kInputValidShapes, ShapeText(operand.raw_shape)},
                 {kInputRawMagics, std::to_string(operand.raw_magic)}});
  }
  if (position.is_output) {
    copy.insert(
        {{kInputFileNames, AddRow(cells_of(task.opcode, 1), task.loops, *operand.golden, operand.has_golden_file)},
         {kInputValidShapes, ShapeText(operand.golden->view.shape)},
         {kInputRawMagics, std::to_string(local_magic - 1)},
         {kValidShape, ShapeText(operand.raw_shape)}});
    if (operand.device) copy[kDataType] = SimulatedType(*operand.device).name;
  }
  // A COPY_OUT's own file would hold the whole raw tensor, and no dump is compared with it.
  AddRow(std::move(copy), task.loops, *operand.golden, !position.is_output && operand.has_golden_file);
}

void RunWriter::AddWholeTensor(int32_t raw_magic, const std::string& symbol, const Tensor& golden, const Loops& loops) {
  using enum IndexColumn;
  AddRow({{kPhase, std::string(kTensorGraphPhase)},
          {kRawMagic, std::to_string(raw_magic)},
          {kOpMagic, std::to_string(10000 + raw_magic)},
          {kOpcode, "ASSEMBLE"},
          {kSymbol, symbol}},
         loops, golden, true);
}

std::string RunWriter::AddRow(Cells cells, const Loops& loops, const Tensor& golden, bool write_file) {
  using enum IndexColumn;
  const int64_t time = 1780279200000000 + 41 * ++rows_;
  const std::string shape = cells.try_emplace(kValidShape, ShapeText(golden.view.shape)).first->second;
  std::string name = fmt::format("3~{}~~4~{}~{}~{}~{}~{}.data", cells[kCallop], cells[kOpMagic], cells[kOpcode],
                                 cells[kRawMagic], cells[kRawMagic], time);
  cells.insert({{kNumber, std::to_string(rows_)},
                {kPathName, std::string(kSimulatedPathName)},
                {kPathMagic, std::to_string(kSimulatedPathMagic)},
                {kLoopInfo, options_.loop_info ? LoopsText(loops) : ""},
                {kRootHash, fmt::format("{}'", kSimulatedRootHash)},
                {kMagic, cells[kRawMagic]},
                {kRawShape, shape},
                {kShape, shape},
                {kOffset, ShapeText(Shape(golden.view.shape.size(), 0))},
                {kDataType, std::string(SimulatedType(golden).name)},
                {kFormat, "TILEOP_ND"},
                {kIoFlag, "o0"},
                {kTimeStamp, fmt::format("{}'", time)},
                {kFileName, name}});
  if (write_file && golden.view.Count() > 0) {
    WriteFile(JoinPath(JoinPath(verify_, cells[kPhase]), name), AsText(DenseCopy(golden.view)));
  }
  index_.Write(IndexLine([&](IndexColumn column) -> std::string_view { return cells[column]; }));
  return name;
}

void RunWriter::Finish() {
  index_.Close();
  std::string json;
  for (const auto& [core, tasks] : profile_) {
    json += fmt::format("{}{{\"blockIdx\": {}, \"coreType\": \"AIV\", \"tasks\": [\n{}]}}", json.empty() ? "" : ",\n",
                        core, tasks);
  }
  WriteFile(JoinPath(folder_, kProfileFileName), fmt::format("[{}]\n", json));
  if (program_.HasLines()) WriteFile(JoinPath(folder_, kProgramFileName), program_.ProgramText());
  if (options_.task_graph) WriteFile(JoinPath(folder_, kTaskGraphFileName), program_.TaskGraphText());
  if (exceptions_.empty()) return;
  WriteFile(JoinPath(verify_, kInterpreterChecksFileName),
            "B>PHASE_NAME,PATH_FUNC:func_magicname,PATH_FUNC:funcmagic,LOOP_INFO,AB>RESULT\n" + exceptions_);
}

}  // namespace dumpdiff
