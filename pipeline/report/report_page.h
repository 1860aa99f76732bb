#pragma once

#include <string>

#include "pipeline/report/outcome.h"

namespace dumpdiff {

// report.html: the files in page/, with the outcome as JSON. Its runs have been through a PageBudget.
std::string ReportPage(const Outcome& outcome);

}  // namespace dumpdiff
