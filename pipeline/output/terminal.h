// What a person at the terminal sees.
#pragma once

#include <string>

#include "pipeline/model/outcome.h"

namespace dumpdiff {

// The few lines that end a command; `close_up` adds the worst elements of each cause.
std::string TerminalSummary(const Outcome& outcome, const std::string& out_folder, bool close_up);

// Warnings, errors and the reason for exit status 2, for standard error. They are shown even with --quiet.
std::string TerminalComplaints(const Outcome& outcome);

std::string StageTable(const Timing& timing);

}  // namespace dumpdiff
