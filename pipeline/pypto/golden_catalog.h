// The goldens that device dumps can be compared with, taken from the index of a verify folder.
#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/pypto/data_types.h"
#include "formats/pypto/index_file.h"
#include "formats/pypto/loops.h"
#include "pipeline/engine/stage_clock.h"

namespace dumpdiff {

// A golden file and the index row that names it. Its views point into the catalog.
struct Golden {
  int64_t number = 0;
  size_t position = 0;  // of the row in the index
  std::string_view file;
  std::string_view symbol;
  std::string_view opcode;          // for an output, of the operation whose result is copied out
  std::span<const int64_t> shape;   // the valid shape
  std::span<const int64_t> offset;  // of an operand, in the caller's raw tensor
  const PyptoType* type = nullptr;  // null if the index names an unknown one
  uint64_t func_hash = 0;
  uint32_t callop = 0;
  int32_t raw_magic = 0;
  int32_t op_magic = 0;
  uint32_t loops = 0;  // see GoldenCatalog::LoopSets
  uint16_t phase = 0;
  bool is_output = false;
  bool atomic = false;
  bool nz = false;

  Shape ValidShape() const { return {shape.begin(), shape.end()}; }
  // The interpreter writes no file for such a tensor.
  bool IsEmpty() const;
};

class GoldenCatalog {
 public:
  // Malformed rows are left out, with a warning.
  static Result<GoldenCatalog> Load(const std::string& verify_folder, StageClock& clock,
                                    std::vector<std::string>& warnings);

  // The tiles that the calls of the CodegenPreproc phase copy in and out.
  const std::vector<Golden>& Operands() const { return operands_; }
  // The distinct LOOP_INFO values, each sorted by name.
  const std::vector<Loops>& LoopSets() const { return loop_sets_; }

  // The tensor graph's last value of a raw tensor; with `loops`, the last in that iteration. Null if there is none.
  const Golden* WholeTensor(int32_t raw_magic, const Loops& loops = {}) const;

  // Adds the file's size to `bytes_read`.
  Result<Tensor> Open(const Golden& golden, IoPolicy policy, uint64_t& bytes_read) const;
  std::string PathOf(const Golden& golden) const { return phases_[golden.phase].PathOf(golden.file); }
  const IndexFile& Index() const { return index_; }

 private:
  friend class CatalogBuilder;

  IndexFile index_;
  std::vector<std::unique_ptr<std::pmr::monotonic_buffer_resource>> arenas_;
  std::vector<Directory> phases_;
  std::vector<Loops> loop_sets_;
  std::vector<Golden> operands_;
  std::unordered_map<int32_t, std::vector<Golden>> whole_tensors_;  // by raw magic, in order of execution
};

}  // namespace dumpdiff
