// Puts a tensor together from the ranks of a distributed run. Its shapes and values show how.
#pragma once

#include "pipeline/model/pair.h"

namespace dumpdiff {

struct RankTensor {
  std::string rank;  // "rank0"
  Tensor tensor;
};

// Gives the pair the side that it lacks, and its layout. The ranks are in order, and are at least two.
void AssembleRanks(const std::vector<RankTensor>& ranks, bool are_golden, Pair& pair);

}  // namespace dumpdiff
