#pragma once

#include <string>

#include "formats/core/result.h"
#include "pipeline/history/baseline.h"
#include "pipeline/model/outcome.h"

namespace dumpdiff {

// Reads a result folder, and changes nothing in it.
Result<Baseline> ReadBaseline(const std::string& folder);

// What ties the summary of a folder to the two files that a later night reads.
FolderDigests DigestsOfFiles(const std::string& folder);

// Whether the baseline is the job's own folder, which has no results yet.
bool IsFirstNight(const std::string& baseline, const std::string& out);

}  // namespace dumpdiff
