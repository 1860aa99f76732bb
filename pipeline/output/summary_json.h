#pragma once

#include <string>

#include "pipeline/model/outcome.h"

namespace dumpdiff {

inline constexpr int kResultFormat = 1;

std::string SummaryJson(const Outcome& outcome);

}  // namespace dumpdiff
