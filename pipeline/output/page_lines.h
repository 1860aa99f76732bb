// The rows that the page shows, each as a line of cells with tabs between them. page/rows.js names the cells.
#pragma once

#include "pipeline/model/run_summary.h"

namespace dumpdiff {

inline constexpr size_t kLongestCell = 400;

std::string PageLineOf(const Row& row);

// Keeps a wrong row if it is among the worst of its cause, kernel and role.
void OfferWrongRow(const Row& row, Digest& digest);

// Moves the worst of each of those groups to `leading_lines`, and the others to `page_lines`. There the groups take
// turns, so that cutting the end off loses none.
void SettleWorstLines(Digest& digest);

// Lines of one cause and kernel have the same.
std::string GroupOfLine(std::string_view line);

}  // namespace dumpdiff
