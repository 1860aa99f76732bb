// The rule `growth`: a tensor is wrong when its error is much larger than the error before it and its own rounding
// explain.
//
// Say a module's input is off by 0.9%, in bfloat16, which rounds by 0.4%. An output that is off by 1.1% is right, and
// one that is off by 5% is a jump. After a jump, tensors inherit for as long as their error stays above the 0.9%.
#pragma once

#include <span>

#include "pipeline/model/recording.h"

namespace dumpdiff {

inline constexpr std::string_view kGrowthRuleName = "growth";

struct MeasuredTensor {
  std::shared_ptr<const MeasuredError> error;  // null if its values were not compared
  bool is_open = false;                        // else it has its verdict already
  bool is_wrong = false;                       // by that verdict
  bool is_missing = false;
};

// Both lists are by item. Returns remarks on the recording as a whole.
std::vector<std::string> JudgeGrowth(const Recording& recording, std::span<const MeasuredTensor> tensors,
                                     std::span<GrowthVerdict> verdicts);

}  // namespace dumpdiff
