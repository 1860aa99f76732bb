// Where one side has rank0, rank1 and so on and the other is whole, the ranks' tensors of one name count as one.
#pragma once

#include <map>

#include "pipeline/sources/files/survey.h"

namespace dumpdiff {

struct RankGroups {
  std::vector<uint64_t> ranks;   // in order
  std::vector<uint64_t> absent;  // the first few that the run had, and that are not there or cannot be read
  std::vector<std::map<uint64_t, SurveyedTensor>> members;  // by tensor of the survey, then by rank
};

// If `ranked` has ranks and `whole` has none, leaves one tensor of each name in it, named as in `whole`.
std::optional<RankGroups> GroupRanks(const Survey& whole, Survey& ranked);

}  // namespace dumpdiff
