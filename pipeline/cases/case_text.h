// What `cases` prints: the report of one comparison, and the table of all cases.
#pragma once

#include <string>
#include <vector>

#include "pipeline/cases/case_check.h"

namespace dumpdiff {

CheckBrief BriefOf(const CheckedPair& pair);

// Figures, verdict and the first failing elements, or all that the row has.
std::string PairText(const std::string& case_name, const CheckedPair& pair, bool every_element);

// An interim table if there are fewer reports than `total`.
std::string CaseTable(const std::vector<CaseReport>& reports, size_t total);

}  // namespace dumpdiff
