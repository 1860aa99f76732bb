#include "pipeline/sources/pypto/interpreter_warnings.h"

#include "formats/io/directory.h"

namespace dumpdiff {

InterpreterChecks ReadInterpreterChecks(const std::string& verify_folder, std::vector<std::string>& warnings) {
  const std::string path = JoinPath(verify_folder, kInterpreterChecksFileName);
  Result<InterpreterChecks> checks = InterpreterChecks::Read(path);
  if (!checks) {
    if (!checks.error().not_found) {
      warnings.push_back("cannot tell whether PyPTO's interpreter finished: " + checks.error().message);
    }
    return {};
  }
  if (const size_t count = checks->exceptions.size(); count > 0) {
    warnings.push_back(
        fmt::format("{}: PyPTO's interpreter gave up with an EXCEPTION {} time{}, and left goldens out; first in {} "
                    "(verify_graph_result_brief.log says why)",
                    path, count, count == 1 ? "" : "s", PartText(checks->exceptions.front())));
  }
  return std::move(*checks);
}

std::string PartText(const InterpretedPart& part) {
  return fmt::format("{}{}{}{}{}", part.phase, part.path_name.empty() ? "" : ", path ", part.path_name,
                     part.loops.empty() ? "" : ", ", LoopsText(SortedByName(part.loops)));
}

}  // namespace dumpdiff
