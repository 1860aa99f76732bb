// The user's source lines behind the rows at which causes begin.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/pypto/line_ranking.h"
#include "pipeline/trace/blame.h"

namespace dumpdiff {

// Without a program that fits the dumps, all results are empty.
class CauseSources {
 public:
  explicit CauseSources(const TracedRun& run) : run_(run), program_(run.inputs.program->Get()) {}

  // What keeps causes of one kernel at different lines apart: "-L13" if the kernel was first made for other lines.
  std::string IdSuffixOf(size_t root);
  LineRanking RankLines(const std::vector<size_t>& roots, Symptom symptom);
  // The likeliest first.
  std::vector<std::string> LinesIn(const LineRanking& ranking) const;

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

  const TracedRun& run_;
  const Program* program_;
  std::map<CallName, Call> calls_;
};

}  // namespace dumpdiff
