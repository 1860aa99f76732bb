#pragma once

#include <string>

#include "pipeline/model/outcome.h"

namespace dumpdiff {

// A suite for each run, with a test case for each kernel.
std::string JunitXml(const Outcome& outcome);

}  // namespace dumpdiff
