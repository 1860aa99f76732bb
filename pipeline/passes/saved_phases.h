// The compiler phases whose goldens a verify folder holds, with the operations of each.
#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/pypto/data_types.h"
#include "formats/pypto/index_file.h"

namespace dumpdiff {

inline constexpr int64_t kNoMagic = INT64_MIN;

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
  int64_t func_magic = kNoMagic;
  int64_t op_magic = kNoMagic;
  int64_t magic = kNoMagic;
  int64_t raw_magic = kNoMagic;
  int64_t input_raw_magic = kNoMagic;
  int64_t call = kNoMagic;
  int64_t call_raw_magic = kNoMagic;
  bool atomic = false;
  bool in_tensor_graph = false;
  Box valid;  // within the raw tensor
  Shape copy_offset;
  // Of an operation that saves the whole raw tensor:
  Shape raw_shape;
  Shape input_shape;

  bool SavesRawTensor() const { return opcode == "COPY_OUT" || opcode == "ASSEMBLE" || opcode == "CONTRACT"; }
  const Shape& SavedShape() const { return SavesRawTensor() ? raw_shape : valid.extent; }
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
};

struct SavedPhases {
  std::string folder;
  IndexFile index;
  std::vector<Phase> phases;  // in the order of their numbers
  std::bitset<kIndexColumnCount> has_empty_cell;
  std::vector<std::string> warnings;

  // By its whole name, else by the name of its pass, else by a part of its name. It must be the only such phase.
  Result<const Phase*> Find(std::string_view name) const;
};

// `path` is a verify folder, a run folder, or a folder with one run in it.
Result<std::shared_ptr<const SavedPhases>> ReadSavedPhases(const std::string& path);

}  // namespace dumpdiff
