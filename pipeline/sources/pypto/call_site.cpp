#include "pipeline/sources/pypto/call_site.h"

#include <algorithm>
#include <map>

namespace dumpdiff {
namespace {

bool HasMagic(const std::vector<int64_t>& magics, int64_t magic) {
  return std::find(magics.begin(), magics.end(), magic) != magics.end();
}

bool TouchesAllOperands(const ProgramOperations& operations, const ProgramOperation& call) {
  std::set<int64_t> read;
  std::set<int64_t> written;
  for (const ProgramOperation* operation : operations) {
    read.insert(operation->inputs.begin(), operation->inputs.end());
    written.insert(operation->outputs.begin(), operation->outputs.end());
  }
  const auto all_in = [](const std::vector<int64_t>& tensors, const std::set<int64_t>& touched) {
    return std::all_of(tensors.begin(), tensors.end(), [&](int64_t tensor) { return touched.contains(tensor); });
  };
  return all_in(call.inputs, read) && all_in(call.outputs, written);
}

}  // namespace

std::optional<int64_t> CallSite::TensorOf(Operand operand) const {
  const std::vector<int64_t>& tensors = operand.is_output ? call->outputs : call->inputs;
  return operand.index < tensors.size() ? std::optional(tensors[operand.index]) : std::nullopt;
}

std::optional<CallSite> FindCallSite(const Program& program, const ProgramFunction& tile_graph, int64_t callop) {
  const ProgramFunction* root = program.ByMagic(tile_graph.root_magic);
  if (root == nullptr) return std::nullopt;
  const auto call = std::find_if(root->operations.begin(), root->operations.end(),
                                 [&](const ProgramOperation& operation) { return operation.magic == callop; });
  if (call == root->operations.end()) return std::nullopt;
  CallSite site{&tile_graph, &*call};
  for (const ProgramOperation& operation : tile_graph.operations) {
    if (operation.subgraph == call->subgraph) site.operations.push_back(&operation);
  }
  if (TouchesAllOperands(site.operations, *call)) return site;
  std::map<int64_t, ProgramOperations> subgraphs;
  for (const ProgramOperation& operation : tile_graph.operations) subgraphs[operation.subgraph].push_back(&operation);
  for (auto& [number, operations] : subgraphs) {
    if (TouchesAllOperands(operations, *call)) return CallSite{&tile_graph, &*call, std::move(operations)};
  }
  // Passes after the partition may have replaced an operand. The number holds unless a mix kernel was split.
  return root->operations.size() == subgraphs.size() ? std::optional(site) : std::nullopt;
}

std::optional<CallSite> FindCallSite(const Program& program, const CallName& name) {
  std::vector<const ProgramFunction*> roots = program.ByHash(GraphType::kRoot, name.root_hash);
  std::stable_partition(roots.begin(), roots.end(),
                        [&](const ProgramFunction* root) { return HasMagic(root->raw_magics, name.raw_magic); });
  for (const ProgramFunction* root : roots) {
    const ProgramFunction* tile_graph = program.TileGraphOf(*root);
    std::optional<CallSite> site =
        tile_graph != nullptr ? FindCallSite(program, *tile_graph, name.callop) : std::nullopt;
    if (site && site->call->callee == name.func_hash) return site;
  }
  return std::nullopt;
}

std::optional<ProgramOperations> OperationsTouching(const Program& program, uint64_t func_hash, Operand operand) {
  std::optional<ProgramOperations> touching;
  for (const ProgramFunction* leaf : program.ByHash(GraphType::kLeaf, func_hash)) {
    const std::vector<int64_t>& tensors = operand.is_output ? leaf->outputs : leaf->inputs;
    if (operand.index >= tensors.size()) continue;
    if (!touching) touching.emplace();
    for (const ProgramOperation& operation : leaf->operations) {
      if (HasMagic(operand.is_output ? operation.outputs : operation.inputs, tensors[operand.index])) {
        touching->push_back(&operation);
      }
    }
  }
  return touching;
}

std::set<SourceLine> LinesOf(const ProgramOperations& operations) {
  std::set<SourceLine> lines;
  for (const ProgramOperation* operation : operations) {
    if (operation->line) lines.insert(*operation->line);
  }
  return lines;
}

ProgramOperations OperationsOf(const ProgramFunction& function) {
  ProgramOperations operations;
  operations.reserve(function.operations.size());
  for (const ProgramOperation& operation : function.operations) operations.push_back(&operation);
  return operations;
}

}  // namespace dumpdiff
