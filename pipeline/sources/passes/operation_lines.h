// The user's source lines of the operations in an index.
//
// program.json has the tile graph as the last pass left it. Operations that compute keep their magic from
// ExpandFunction on; those of the tensor graph and of shared leaves are found through what stands for them there.
#pragma once

#include <map>
#include <vector>

#include "formats/pypto/program.h"
#include "pipeline/sources/passes/phase_pairing.h"

namespace dumpdiff {

class OperationLines {
 public:
  OperationLines(const Program& program, SavedPhase side) : program_(program), side_(std::move(side)) {}

  // The likeliest first. An operation without a line, as most copies are, has that of its nearest neighbour.
  std::vector<SourceLine> Of(size_t operation);

 private:
  std::vector<SourceLine> OwnLinesOf(size_t operation);
  std::optional<SourceLine> InTileGraph(const Operation& operation);
  std::optional<SourceLine> ThroughTiles(size_t operation);
  std::vector<SourceLine> AtCallSite(const Operation& operation);

  const Program& program_;
  SavedPhase side_;
  std::map<int64_t, std::map<int64_t, const ProgramOperation*>> tile_graphs_;       // by path, then by operation
  std::optional<std::multimap<size_t, const Operation*>> tiles_;                    // what stands for each operation
  std::map<std::tuple<int64_t, int64_t, int64_t>, std::vector<SourceLine>> known_;  // by path, call and operation
};

}  // namespace dumpdiff
