// From a call of a kernel to the operations of the user's program that it runs.
//
// A leaf has the lines of its first user, so they are taken from the tile graph: those of the call's subgraph. The
// halves of a mix kernel have subgraph numbers that do not fit, so a subgraph must also touch the call's operands.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "formats/pypto/dump_header.h"
#include "formats/pypto/program.h"

namespace dumpdiff {

using ProgramOperations = std::vector<const ProgramOperation*>;

struct CallSite {
  const ProgramFunction* tile_graph = nullptr;
  const ProgramOperation* call = nullptr;
  ProgramOperations operations;  // of a mix kernel, those of all its halves

  // The tensor of the tile graph that the operand is.
  std::optional<int64_t> TensorOf(Operand operand) const;
};

// What a dump's header says about its call.
struct CallName {
  uint64_t root_hash = 0;
  uint32_t callop = 0;
  uint64_t func_hash = 0;
  int32_t raw_magic = 0;  // of any operand; it tells roots of one structure apart

  auto operator<=>(const CallName&) const = default;  // NOLINT(modernize-use-nullptr): it means the implied 0
};

// Nothing if the program has no such call, as when it is of another compilation.
std::optional<CallSite> FindCallSite(const Program& program, const CallName& name);
std::optional<CallSite> FindCallSite(const Program& program, const ProgramFunction& tile_graph, int64_t callop);

// The operations of a leaf that read or write an operand. Nothing if the program has no such leaf or operand.
std::optional<ProgramOperations> OperationsTouching(const Program& program, uint64_t func_hash, Operand operand);

std::set<SourceLine> LinesOf(const ProgramOperations& operations);
ProgramOperations OperationsOf(const ProgramFunction& function);

}  // namespace dumpdiff
