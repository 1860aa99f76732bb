#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace dumpdiff {

struct NumberedPass {
  int64_t number = 0;
  std::string name;
};

// Reads "Pass_37_CodegenPreproc".
std::optional<NumberedPass> ParsePassFolder(std::string_view folder);

// By name, from computation_graph/Strategy_*/Pass_* beside the verify folder.
std::map<std::string, int64_t> PassNumbersBeside(const std::string& verify_folder);

// The time in the names of the scripts' reports.
int64_t UnixMicroseconds();

}  // namespace dumpdiff
