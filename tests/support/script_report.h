#pragma once

#include <string>
#include <vector>

namespace dumpdiff::testing {

// How a report in the format of PyPTO's scripts differs from a recorded one. Rows are paired by B>FILENAME, because the
// scripts order ties by directory listing. Means may differ by 1e-6 of their scale.
std::vector<std::string> ReportDifferences(const std::string& recorded_path, const std::string& actual_path);

// The names of the files that are in only one of two folders, or differ.
std::vector<std::string> FolderDifferences(const std::string& recorded, const std::string& actual);

}  // namespace dumpdiff::testing
