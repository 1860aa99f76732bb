// What `cases` prints of one comparison.
#pragma once

#include <string>

#include "pipeline/sources/attention/case_pairs.h"

namespace dumpdiff {

struct JudgedPair {
  const Row& row;
  std::string title;  // "CPU-NPU"
  // These two are set if the row was compared.
  std::optional<TensorPair> tensors;
  const Rule* rule = nullptr;
};

CheckBrief BriefOf(const JudgedPair& pair);

// Figures, verdict and the first failing elements, or all that the row has.
std::string PairText(const std::string& case_name, const JudgedPair& pair, bool every_element);

}  // namespace dumpdiff
