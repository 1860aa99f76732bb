// One task of a simulated run, and the numbers that its files agree on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/core/tensor_view.h"
#include "formats/pypto/dump_name.h"
#include "formats/pypto/loops.h"

namespace dumpdiff {

inline constexpr uint64_t kSimulatedRootHash = 7301946458121530411;
inline constexpr int32_t kSimulatedPathMagic = 3;
inline constexpr std::string_view kSimulatedSourceFile = "network.py";

struct SimulatedTask {
  uint32_t callop = 10000;
  uint32_t id = 0;
  int64_t seq = 0;
  int32_t core = 0;
  uint64_t func_hash = 1;
  std::string opcode = "ADD";
  Loops loops;
  uint64_t nanoseconds = 20000;
  int64_t line = 0;                    // in the source file. A run without lines gets no program.json.
  std::vector<uint32_t> waits_for;     // earlier tasks of its batch
  uint64_t output_delay = 0;           // in nanoseconds, from its end to the dumps of its outputs
  std::optional<uint32_t> first_half;  // of a mix kernel: the call-op of its first half
  bool interpreter_gave_up = false;    // so that only an earlier pass has its goldens
};

// One operand of a task: where it lies, and what the device and the interpreter have there.
struct SimulatedOperand {
  int32_t raw_magic = 0;
  Shape raw_shape;
  Shape offset;
  std::optional<Tensor> device;  // in the declared shape; none if no dump is to be written
  std::optional<Tensor> golden;  // in the valid shape; none if the index is to have no row
  uint64_t address = 0;          // by default one that follows from the raw magic
  bool atomic = false;
  bool nz = false;
  bool reshaping = false;  // its copy has no ROOT_CALL:rawmagic
  bool untouched = false;  // only the other half of the mix kernel uses it
  bool has_golden_file = true;
};

using SimulatedOperands = std::vector<SimulatedOperand>;

// The magic of the operation that copies an operand. For an output, the one before it computes the values.
inline int64_t CopyMagicInLeaf(Operand operand) { return 20000 + 3 * operand.index + (operand.is_output ? 2 : 0); }
inline int64_t CopyMagicInTileGraph(uint32_t callop, Operand operand) {
  return CopyMagicInLeaf(operand) + int64_t{1000} * callop;
}

}  // namespace dumpdiff
