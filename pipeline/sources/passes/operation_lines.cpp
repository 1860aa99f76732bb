#include "pipeline/sources/passes/operation_lines.h"

#include <algorithm>

#include "pipeline/sources/pypto/call_site.h"

namespace dumpdiff {
namespace {

// The saved phase of tiles that is nearest to one of tensors or leaves.
const Phase* NearestTilePhase(const SavedPhase& side) {
  const Phase* nearest = nullptr;
  for (const Phase& phase : side.saved->phases) {
    if (phase.form == GraphForm::kTiles && (nearest == nullptr || side.phase->form == GraphForm::kLeaves))
      nearest = &phase;
  }
  return nearest;
}

}  // namespace

std::optional<SourceLine> OperationLines::InTileGraph(const Operation& operation) {
  const auto [graph, added] = tile_graphs_.try_emplace(operation.path_magic);
  const ProgramFunction* function = added ? program_.ByMagic(operation.path_magic) : nullptr;
  if (function != nullptr && function->type == GraphType::kTileGraph) {
    for (const ProgramOperation& one : function->operations) graph->second.emplace(one.magic, &one);
  }
  const auto found = graph->second.find(operation.op_magic);
  if (found == graph->second.end() || OpcodeFamily(found->second->opcode) != OpcodeFamily(operation.opcode))
    return std::nullopt;
  return found->second->line;
}

std::optional<SourceLine> OperationLines::ThroughTiles(size_t operation) {
  if (!tiles_) {
    tiles_.emplace();
    const SavedPhase tiles{side_.saved, NearestTilePhase(side_)};
    if (tiles.phase == nullptr) return std::nullopt;
    const bool from_leaves = side_.phase->form == GraphForm::kLeaves;
    const PhasePairing pairing(from_leaves ? PassStep{tiles, side_} : PassStep{side_, tiles});
    for (size_t later = 0; later < pairing.After().operations.size(); ++later) {
      const Link& link = pairing.LinkOf(later);
      if (from_leaves && link.same_operation) tiles_->emplace(later, &tiles.phase->operations[link.before]);
      if (!from_leaves && link) tiles_->emplace(link.before, &tiles.phase->operations[later]);
    }
  }
  const std::string_view family = OpcodeFamily(side_.phase->operations[operation].opcode);
  for (auto [tile, end] = tiles_->equal_range(operation); tile != end; ++tile) {
    // A view of the tensor belongs to the line that reads it.
    if (family != "VIEW" && tile->second->OnlyReads()) continue;
    if (const std::optional<SourceLine> line = InTileGraph(*tile->second)) return line;
  }
  return std::nullopt;
}

std::vector<SourceLine> OperationLines::AtCallSite(const Operation& operation) {
  const ProgramFunction* graph = program_.ByMagic(operation.path_magic);
  const std::optional<CallSite> site = graph != nullptr ? FindCallSite(program_, *graph, operation.call) : std::nullopt;
  if (!site) return {};
  ProgramOperations alike = site->operations;
  std::erase_if(alike, [&](const ProgramOperation* one) { return one->opcode != operation.opcode; });
  const auto same = std::ranges::find(alike, operation.op_magic, &ProgramOperation::magic);
  const std::set<SourceLine> lines = LinesOf(same == alike.end() ? alike : ProgramOperations{*same});
  return {lines.begin(), lines.end()};
}

std::vector<SourceLine> OperationLines::OwnLinesOf(size_t operation) {
  const Operation& one = side_.phase->operations[operation];
  const GraphForm form = side_.phase->form;
  if (const std::optional<SourceLine> line = form == GraphForm::kTiles ? InTileGraph(one) : ThroughTiles(operation)) {
    return {*line};
  }
  return form == GraphForm::kLeaves ? AtCallSite(one) : std::vector<SourceLine>();
}

std::vector<SourceLine> OperationLines::Of(size_t operation) {
  constexpr int kFarthestNeighbour = 8;
  const std::vector<Operation>& operations = side_.phase->operations;
  const Operation& start = operations[operation];
  const auto [entry, added] = known_.try_emplace({start.path_magic, start.call, start.op_magic});
  for (int distance = 0; added && distance <= kFarthestNeighbour && operation != kNoOperation; ++distance) {
    entry->second = OwnLinesOf(operation);
    if (!entry->second.empty()) break;
    // A write belongs to the line that made the values, anything else to the line that needs them.
    const std::vector<size_t>& next =
        start.WritesIntoTensor() ? operations[operation].inputs : operations[operation].readers;
    operation = next.empty() ? kNoOperation : next.front();
  }
  return entry->second;
}

}  // namespace dumpdiff
