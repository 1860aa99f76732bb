#pragma once

#include <string>

#include "pipeline/report/outcome.h"

namespace dumpdiff {

// A suite for each run, with a test case for each kernel.
std::string JunitXml(const Outcome& outcome);

}  // namespace dumpdiff
