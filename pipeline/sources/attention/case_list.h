// Finds the cases of a job: folders that exist, or those that TOML files of parameter lists describe.
#pragma once

#include <string>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

struct ListedCase {
  std::string name;        // its folder, relative to the dump folder
  std::string parameters;  // the case.json to write; empty for a folder that exists
};

// The cases at any depth, sorted by name. A folder that cannot be listed counts as one, so that it is reported.
Result<std::vector<ListedCase>> FindCaseFolders(const std::string& root);

// Each table of a file is one case for every combination of its lists, the last of which varies fastest.
Result<std::vector<ListedCase>> ExpandCaseFiles(const std::vector<std::string>& paths);

// Keeps the cases whose name, or its last part, is one of `ids`, or whose last part starts with an id and '_'.
// An id that ends in '/' is a whole name. No ids or "all" keep every case. Returns the ids that select nothing.
std::vector<std::string> SelectCases(const std::vector<std::string>& ids, std::vector<ListedCase>& cases);

}  // namespace dumpdiff
