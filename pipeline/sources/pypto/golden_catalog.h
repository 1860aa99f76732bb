// The goldens that device dumps can be compared with, taken from the index of a verify folder.
#pragma once

#include <memory>
#include <memory_resource>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/pypto/index_file.h"
#include "formats/pypto/interpreter_checks.h"
#include "pipeline/model/stage_clock.h"
#include "pipeline/sources/pypto/golden.h"

namespace dumpdiff {

class GoldenCatalog {
 public:
  // Malformed rows are left out, with a warning.
  static Result<GoldenCatalog> Load(const std::string& verify_folder, StageClock& clock,
                                    std::vector<std::string>& warnings);

  // The tiles that the calls of the CodegenPreproc phase read and write.
  const std::vector<Golden>& Operands() const { return operands_; }
  size_t NumberOf(const Golden& operand) const { return &operand - operands_.data(); }
  // Whether the kernel exchanges data with another on the chip.
  bool IsMixHalf(uint64_t func_hash) const { return mix_halves_.contains(func_hash); }
  // Where the interpreter gave up in CodegenPreproc.
  const std::vector<InterpretedPart>& UnfinishedParts() const { return unfinished_parts_; }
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
  std::set<uint64_t> mix_halves_;
  std::vector<InterpretedPart> unfinished_parts_;
  std::unordered_map<int32_t, std::vector<Golden>> whole_tensors_;  // by raw magic, in order of execution
};

}  // namespace dumpdiff
