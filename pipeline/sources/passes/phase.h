// One compiler phase: the operations that PyPTO's interpreter ran, and how their outputs hang together.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/core/shape.h"

namespace dumpdiff {

inline constexpr int64_t kNoMagic = INT64_MIN;
inline constexpr size_t kNoOperation = SIZE_MAX;

// What an operation's file holds.
enum class Saved : uint8_t {
  kOwnValues,
  kTileInTensor,  // a whole tensor, of which it wrote a known box
  kTensorSoFar,   // a whole tensor, in a state that depends on which other writes ran before
  kNothing,       // the valid shape is empty, or the row repeats the one before
  kAllocation,    // zeros, under the magic of the operation that fills the buffer later
  kScratch,
  kEarlyView,  // of a buffer that the other half of a mix kernel may not have filled yet
};

// One output of one executed operation. Its text belongs to the index.
struct Operation {
  size_t position = 0;  // of its line
  int64_t number = 0;
  std::string_view path;
  std::string_view loops;
  std::string_view opcode;
  std::string_view symbol;
  std::string_view io_flag;
  std::string_view type_name;
  std::string_view file;
  std::string_view input_files;
  std::optional<uint64_t> func_hash;
  uint64_t time = 0;
  int64_t path_magic = kNoMagic;
  int64_t func_magic = kNoMagic;
  int64_t op_magic = kNoMagic;
  int64_t magic = kNoMagic;
  int64_t raw_magic = kNoMagic;
  int64_t input_raw_magic = kNoMagic;  // of the first input, as is input_shape
  int64_t call = kNoMagic;
  int64_t call_raw_magic = kNoMagic;
  bool atomic = false;
  bool in_tensor_graph = false;
  Box valid;  // within the raw tensor
  Shape copy_offset;
  Shape raw_shape;
  Shape input_shape;

  // ConnectOperations fills the rest. Operations are named by their place in the phase.
  Saved saved = Saved::kOwnValues;
  size_t part = 0;
  std::vector<size_t> inputs;  // kNoOperation for one from outside the function
  std::vector<size_t> readers;

  bool SavesRawTensor() const { return opcode == "COPY_OUT" || opcode == "ASSEMBLE" || opcode == "CONTRACT"; }
  const Shape& SavedShape() const { return SavesRawTensor() ? raw_shape : valid.extent; }
  bool WritesIntoTensor() const { return saved == Saved::kTileInTensor || saved == Saved::kTensorSoFar; }
  bool HasValues() const { return saved == Saved::kOwnValues || WritesIntoTensor(); }
  // The box of its file that it answers for.
  Box Region() const;
  // Whether its output is a box of its input, at copy_offset.
  bool OnlyReads() const;
};

// One run through one path of a loop body. Operations are paired only within parts of the same name.
struct PartName {
  std::string_view path;
  std::string loops;  // sorted, since PyPTO lists them in the order of a hash map
  size_t repeat = 0;  // how often the path ran with these loop values before

  auto operator<=>(const PartName&) const = default;  // NOLINT(modernize-use-nullptr): it means the implied 0
};

// ExpandFunction cuts tensors into tiles, and from InferParamIndex on the operations lie in called leaf functions.
enum class GraphForm : uint8_t { kTensors, kTiles, kLeaves };

struct Phase {
  std::string name;     // "Pass_05_ExpandFunction"
  std::string pass;     // "ExpandFunction"
  int64_t number = -1;  // stays so for tensor_graph
  GraphForm form = GraphForm::kTensors;
  std::string folder;
  std::vector<Operation> operations;  // in execution order
  std::map<PartName, size_t> part_numbers;
  std::vector<std::vector<size_t>> parts;  // the operations of each

  // The raw tensor that an operation writes or reads. A shared leaf has the raw magics of its first user, so there it
  // is known only for copies of the call's operands.
  int64_t TensorWrittenBy(const Operation& operation) const;
  int64_t TensorReadBy(const Operation& operation) const;
};

void ConnectOperations(Phase& phase);

// The opcode under which an operation stands in the tensor graph: VIEW for COPY_IN, for example.
std::string_view OpcodeFamily(std::string_view opcode);

}  // namespace dumpdiff
