#pragma once

#include <string>

#include "pipeline/model/outcome.h"

namespace dumpdiff {

// report.html: the files in page/, with the outcome as JSON. Its runs have been through a ReportDigest.
std::string ReportPage(const Outcome& outcome);

}  // namespace dumpdiff
