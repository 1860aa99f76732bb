// The user's source lines behind the rows at which causes begin.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/sources/pypto/dumped_run.h"
#include "pipeline/sources/pypto/line_ranking.h"

namespace dumpdiff {

// Without a program that fits the dumps, all results are empty.
class CauseSources {
 public:
  explicit CauseSources(const DumpedRun& run) : run_(run), program_(run.inputs.program->Get()) {}

  // What keeps causes of one kernel at different lines apart: "-L13" if the kernel was first made for other lines.
  std::string IdSuffixOf(size_t root);
  // Gives each cause its lines and, for an early read, its two tasks.
  void Describe(Tracing& tracing, const std::set<std::optional<int64_t>>& graphed_devices);

 private:
  struct Call {
    std::optional<CallSite> site;
    std::string id_suffix;
  };

  // The dumps that stand for a root: itself, or the tiles of a merged tensor.
  std::vector<size_t> TilesOf(size_t root) const;
  // The outputs that were dumped together with an output.
  std::vector<size_t> SiblingOutputsOf(size_t item) const;
  const Call& CallOf(size_t item);
  LineRanking RankLines(const std::vector<size_t>& roots, Symptom symptom);
  std::vector<std::string> LinesIn(const LineRanking& ranking) const;
  void NameRacingTasks(size_t input, size_t late_output, bool has_graph, Cause& cause);

  const DumpedRun& run_;
  const Program* program_;
  std::map<CallName, Call> calls_;
};

}  // namespace dumpdiff
