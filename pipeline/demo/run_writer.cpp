#include "pipeline/demo/run_writer.h"

#include <stdexcept>

#include "formats/core/element_codec.h"
#include "formats/pypto/profile.h"
#include "formats/text/csv_writer.h"

namespace dumpdiff {
namespace {

constexpr std::string_view kCodegenPhase = "Pass_37_CodegenPreproc";
constexpr uint64_t kSimulatedRootHash = 7301946458121530411;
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

std::vector<std::string> RunWriter::AddTask(const SimulatedTask& task, const std::vector<SimulatedOperand>& inputs,
                                            const std::vector<SimulatedOperand>& outputs) {
  std::vector<std::string> paths;
  WriteDumps(task, inputs, false, paths);
  std::string& profiled = profile_[task.core];
  profiled += fmt::format(R"({}{{"execEnd": {}, "execStart": {}, "seqNo": {}, "taskId": {}}})",
                          profiled.empty() ? "" : ",\n", (clock_ + task.nanoseconds) / kNanosecondsPerTick,
                          clock_ / kNanosecondsPerTick + 1, static_cast<int16_t>(task.seq), task.id);
  clock_ += task.nanoseconds;
  WriteDumps(task, outputs, true, paths);
  clock_ += 700;
  for (uint32_t i = 0; i < inputs.size(); ++i) AddOperandRows(task, inputs[i], {false, i});
  for (uint32_t i = 0; i < outputs.size(); ++i) AddOperandRows(task, outputs[i], {true, i});
  return paths;
}

void RunWriter::WriteDumps(const SimulatedTask& task, const std::vector<SimulatedOperand>& operands, bool outputs,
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
                            .time_stamp = clock_,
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
  const auto cells_of = [&](std::string_view opcode, uint32_t local) {
    return Cells{{kPhase, std::string(kCodegenPhase)},
                 {kCallop, std::to_string(task.callop)},
                 {kFuncHash, fmt::format("{}'", task.func_hash)},
                 {kRawMagic, std::to_string(1000 + local)},
                 {kOpMagic, std::to_string(20000 + local)},
                 {kOpcode, std::string(opcode)}};
  };
  const uint32_t local = 3 * position.index;
  Cells copy = position.is_output ? cells_of("COPY_OUT", local + 2) : cells_of("COPY_IN", local);
  copy.insert({{kCallRawMagic, std::to_string(operand.raw_magic)},
               {kCopyOffset, ShapeText(operand.offset)},
               {kAtomic, operand.atomic ? "True" : "False"},
               {kFormat, operand.nz ? "TILEOP_NZ" : "TILEOP_ND"}});
  if (position.is_output) {
    copy.insert({{kInputFileNames, AddRow(cells_of(task.opcode, local + 1), task.loops, *operand.golden, true)},
                 {kInputValidShapes, ShapeText(operand.golden->view.shape)},
                 {kInputRawMagics, std::to_string(1000 + local + 1)},
                 {kValidShape, ShapeText(operand.raw_shape)}});
    if (operand.device) copy[kDataType] = SimulatedType(*operand.device).name;
  }
  // A COPY_OUT's own file would hold the whole raw tensor, and no dump is compared with it.
  AddRow(std::move(copy), task.loops, *operand.golden, !position.is_output);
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
                {kPathName, "TENSOR_main_PATH0"},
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
}

}  // namespace dumpdiff
