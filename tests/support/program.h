// Runs the real program, as a user would.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace dumpdiff::testing {

struct Finished {
  int status = 0;  // 128 plus the signal, if one ended it
  std::string out;
  std::string err;
};

std::string DumpdiffPath();
Finished RunProgram(const std::vector<std::string>& arguments, const std::string& working_folder);

struct Invocation : Finished {
  std::string out_folder;

  CsvTable Results() const;
  CsvTable Mismatches() const;
  // The value at a JSON pointer into summary.json, such as "/counts/pass": a string as it is, anything else as JSON.
  std::string Summary(const std::string& pointer) const;
  int64_t Count(const std::string& name) const { return std::stoll(Summary("/counts/" + name)); }
};

// Runs dumpdiff in `folder`. Its results are looked for in the folder after --out, or in the default one.
Invocation Dumpdiff(const TempDir& folder, std::vector<std::string> arguments);

}  // namespace dumpdiff::testing
