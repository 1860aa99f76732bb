// The compiler phases whose goldens a verify folder holds, with the operations of each.
#pragma once

#include <bitset>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "formats/pypto/index_file.h"
#include "formats/pypto/interpreter_checks.h"
#include "pipeline/sources/passes/phase.h"

namespace dumpdiff {

struct NumberedPass {
  int64_t number = 0;
  std::string name;
};

// Reads "Pass_37_CodegenPreproc".
std::optional<NumberedPass> ParsePassFolder(std::string_view folder);
// By name, from computation_graph/Strategy_*/Pass_* beside the verify folder.
std::map<std::string, int64_t> PassNumbersBeside(const std::string& verify_folder);

struct SavedPhases {
  std::string folder;
  IndexFile index;
  std::vector<Phase> phases;  // in the order of their numbers
  std::bitset<kIndexColumnCount> has_empty_cell;
  InterpreterChecks checks;
  std::set<std::tuple<std::string, std::string, std::string>> unfinished;  // phase, path and sorted loops
  std::vector<std::string> warnings;

  // By its whole name, else by the name of its pass, else by a part of its name. It must be the only such phase.
  Result<const Phase*> Find(std::string_view name) const;
  // Whether PyPTO's interpreter threw an exception in this part, and so left the rest of it out.
  bool GaveUpOn(const Phase& phase, const PartName& part) const;
};

// `path` is a verify folder, a run folder, or a folder with one run in it.
Result<std::shared_ptr<const SavedPhases>> ReadSavedPhases(const std::string& path);

}  // namespace dumpdiff
