// What each pass did to the values and to the graph, in words and as JSON.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/passes/pass_steps.h"

namespace dumpdiff {

// The distinct operations of one opcode, however often each ran.
struct OpcodeCount {
  int64_t before = 0;
  int64_t after = 0;
};

struct ChangedOperation {
  std::string opcode;
  int64_t op_magic = 0;
  std::string loops;
  std::string file;
};

struct StepFindings {
  std::string before;  // the phases
  std::string after;
  bool spans_unsaved_passes = false;
  int64_t unchanged = 0;
  int64_t within_tolerance = 0;
  int64_t changed = 0;
  int64_t not_compared = 0;
  int64_t exempt = 0;    // rows without values of their own
  int64_t left_out = 0;  // rows of the earlier phase, in parts that the later one lacks or did not finish
  std::optional<ChangedOperation> first_changed;
  std::optional<ChangedOperation> first_within_tolerance;
  std::map<std::string, OpcodeCount> opcodes;
  // These are filled for the first step that changed a value.
  std::vector<std::string> source;
  std::string last_phase;
  std::optional<bool> survives;

  int64_t Compared() const { return unchanged + within_tolerance + changed; }
  double Coverage() const;
};

// Has the names, the opcodes and what is left out; the counts of values are the caller's to fill.
StepFindings StartFindings(const PassStep& step, const PassRequest& request);

std::vector<std::string> FindingLines(const std::vector<StepFindings>& steps);
// The member `passes` of summary.json.
std::string FindingsJson(const std::vector<StepFindings>& steps);

}  // namespace dumpdiff
