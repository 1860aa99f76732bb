#include "pipeline/sources/passes/phase.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "formats/pypto/loops.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool HasEmptyAxis(const Shape& shape) {
  return std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent <= 0; });
}

// What the operation's file holds, as far as its row alone tells.
Saved SavedBy(const Operation& operation) {
  if (operation.opcode.ends_with("_ALLOC")) return Saved::kAllocation;
  if (operation.file.empty() || HasEmptyAxis(operation.valid.extent)) return Saved::kNothing;
  if (operation.SavesRawTensor()) {
    if (HasEmptyAxis(operation.input_shape) || HasEmptyAxis(operation.raw_shape)) return Saved::kNothing;
    const size_t rank = operation.raw_shape.size();
    if (operation.atomic || operation.copy_offset.size() != rank || operation.input_shape.size() != rank) {
      return Saved::kTensorSoFar;
    }
    return HasEmptyAxis(
               Intersection({operation.copy_offset, operation.input_shape}, Box::Whole(operation.raw_shape)).extent)
               ? Saved::kNothing
               : Saved::kTileInTensor;
  }
  const bool reshapes_into_larger =
      operation.opcode == "RESHAPE" && !operation.input_shape.empty() &&
      CheckedElementCount(operation.input_shape) < CheckedElementCount(operation.valid.extent);
  const bool writes_part =
      IsAmong(operation.opcode, {"TRANSPOSE_MOVEOUT", "INDEX_OUTCAST", "L0C_COPY_UB", "ATOMIC_RMW"}) ||
      operation.opcode.ends_with("RESHAPE_COPY_OUT");
  if (!operation.atomic && !writes_part && !reshapes_into_larger) return Saved::kOwnValues;
  return HasEmptyAxis(operation.input_shape) ? Saved::kNothing : Saved::kTensorSoFar;
}

void DivideIntoParts(Phase& phase) {
  std::map<std::tuple<size_t, int64_t, int64_t, int64_t, std::string_view, Shape>, size_t> repeats;
  const auto number_of = [&](const PartName& name) {
    const auto [entry, added] = phase.part_numbers.try_emplace(name, phase.parts.size());
    if (added) phase.parts.emplace_back();
    return entry->second;
  };
  PartName name;
  size_t first_run = 0;
  const Operation* previous = nullptr;
  for (size_t i = 0; i < phase.operations.size(); previous = &phase.operations[i++]) {
    Operation& operation = phase.operations[i];
    if (previous == nullptr || previous->path != operation.path || previous->loops != operation.loops) {
      name = {operation.path, LoopsText(SortedByName(ParseLoops(operation.loops)))};
      first_run = number_of(name);
    }
    // For an output without data, PyPTO writes the cells of the row before once more.
    const bool is_echo = previous != nullptr && previous->file == operation.file;
    operation.saved = is_echo ? Saved::kNothing : SavedBy(operation);
    name.repeat = is_echo ? 0
                          : repeats[{first_run, operation.call, operation.op_magic, operation.magic, operation.opcode,
                                     operation.copy_offset}]++;
    operation.part = name.repeat == 0 ? first_run : number_of(name);
    if (!is_echo) phase.parts[operation.part].push_back(i);
  }
}

void ConnectInputs(std::vector<Operation>& operations, const std::vector<size_t>& part) {
  std::unordered_map<std::string_view, size_t> by_file;
  for (const size_t i : part) {
    Operation& operation = operations[i];
    const auto add = [&](std::string_view file) {
      const auto writer = by_file.find(Trim(file));
      operation.inputs.push_back(writer == by_file.end() ? kNoOperation : writer->second);
      if (writer == by_file.end()) return;
      std::vector<size_t>& readers = operations[writer->second].readers;
      if (readers.empty() || readers.back() != i) readers.push_back(i);
    };
    // Between the halves of a mix kernel an input has no file, but a raw magic.
    if (!operation.input_files.empty() || operation.input_raw_magic != kNoMagic) {
      std::string_view files = operation.input_files;
      for (size_t end = 0; (end = files.find_first_of(";,")) != std::string_view::npos; files.remove_prefix(end + 1)) {
        add(files.substr(0, end));
      }
      add(files);
    }
    // Such an operation moves no data, so nothing makes it wait for the other half.
    if (operation.call != kNoMagic && operation.inputs.size() == 1 &&
        IsAmong(operation.opcode, {"VIEW", "RESHAPE", "ASSEMBLE"})) {
      const size_t input = operation.inputs[0];
      const bool is_early =
          input == kNoOperation ? operation.input_files.empty() : operations[input].saved == Saved::kEarlyView;
      if (is_early) operation.saved = Saved::kEarlyView;
    }
    if (!operation.file.empty()) by_file.emplace(operation.file, i);
  }
}

void MarkScratchAndSharedOutputs(std::vector<Operation>& operations, const std::vector<size_t>& part) {
  std::map<std::pair<int64_t, int64_t>, size_t> first_writers;  // by call and magic
  for (const size_t i : part) {
    Operation& operation = operations[i];
    const bool is_further_output = !operation.io_flag.empty() && operation.io_flag != "o0";
    if (operation.saved == Saved::kOwnValues && is_further_output && operation.readers.empty()) {
      operation.saved = Saved::kScratch;
    }
    if (!operation.HasValues() || operation.magic == kNoMagic) continue;
    Operation& first = operations[first_writers.try_emplace({operation.call, operation.magic}, i).first->second];
    if (first.op_magic == operation.op_magic) continue;
    for (Operation* writer : {&first, &operation}) {
      if (writer->saved == Saved::kOwnValues) writer->saved = Saved::kTensorSoFar;
    }
  }
}

}  // namespace

Box Operation::Region() const {
  const Box whole = Box::Whole(SavedShape());
  return saved == Saved::kTileInTensor ? Intersection({copy_offset, input_shape}, whole) : whole;
}

bool Operation::OnlyReads() const {
  return saved == Saved::kOwnValues && (OpcodeFamily(opcode) == "VIEW" || opcode.ends_with("RESHAPE_COPY_IN")) &&
         copy_offset.size() == valid.extent.size();
}

int64_t Phase::TensorWrittenBy(const Operation& operation) const {
  if (form != GraphForm::kLeaves) return operation.raw_magic;
  return operation.opcode == "COPY_IN" ? kNoMagic : operation.call_raw_magic;
}

int64_t Phase::TensorReadBy(const Operation& operation) const {
  if (form != GraphForm::kLeaves) return operation.input_raw_magic;
  return operation.opcode == "COPY_IN" ? operation.call_raw_magic : kNoMagic;
}

void ConnectOperations(Phase& phase) {
  DivideIntoParts(phase);
  for (const std::vector<size_t>& part : phase.parts) {
    ConnectInputs(phase.operations, part);
    MarkScratchAndSharedOutputs(phase.operations, part);
  }
}

std::string_view OpcodeFamily(std::string_view opcode) {
  if (IsAmong(opcode, {"L1_TO_L0A", "L1_TO_L0B", "COPY_IN"})) return "VIEW";
  if (opcode == "A_MULACC_B") return "A_MUL_B";
  return opcode == "COPY_OUT" ? "ASSEMBLE" : opcode;
}

}  // namespace dumpdiff
