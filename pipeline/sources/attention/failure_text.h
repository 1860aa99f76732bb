// The failure analysis of a case, in words.
#pragma once

#include <string>
#include <vector>

#include "compare/attention/failure_map.h"

namespace dumpdiff {

inline constexpr std::string_view kAnalysisHeading = "Failure analysis of ";

// One line that names the worst batch and head; empty if no element fails.
std::string WorstPlaceText(const FailureMap& map);

// If the tensor does not fit its layout, `misfit` says why, and only the totals are given.
std::string FailureText(const std::string& case_name, const Shape& shape, Layout layout, const std::string& misfit,
                        const FailureMap& map, const std::vector<int64_t>& used_keys);

}  // namespace dumpdiff
