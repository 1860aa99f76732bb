// verify_graph_result_brief.csv: how PyPTO's interpreter judged each pass, and where it gave up.
#pragma once

#include <string>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"
#include "formats/pypto/loops.h"

namespace dumpdiff {

inline constexpr std::string_view kInterpreterChecksFileName = "verify_graph_result_brief.csv";

// One iteration of one path in one phase.
struct InterpretedPart {
  std::string phase;
  std::string path_name;
  int64_t path_magic = 0;
  Loops loops;
};

struct InterpreterChecks {
  // After an exception the rest of the part has no rows in the index, and nothing there says so.
  std::vector<InterpretedPart> exceptions;
  // Outputs that differ from the tensor graph's, or in the tensor graph from the user's own reference.
  std::vector<InterpretedPart> failures;

  static Result<InterpreterChecks> Parse(Bytes csv);
  static Result<InterpreterChecks> Read(const std::string& path);
};

}  // namespace dumpdiff
