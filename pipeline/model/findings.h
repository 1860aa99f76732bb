// What a source says about its run as a whole.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/model/cause.h"

namespace dumpdiff {

// An input that was chosen, such as {"goldens", "run/verify"}.
struct ChosenInput {
  std::string what;
  std::string path;
};

// When and where the tasks ran.
struct Timeline {
  std::string device;
  std::vector<int64_t> tasks;  // core, start, length and mark of each, in ticks from the first start
  int64_t left_out = 0;
  int64_t start = 0;                // in the profile's ticks
  std::vector<std::string> causes;  // their ids
  std::vector<int64_t> blames;      // for each wrong task, its place among those, or -1
};

// An output of a recording, or an input at which a cause begins.
struct ErrorPoint {
  std::string name;
  float error = 0;  // RMS, as a share of the golden's
  Mark mark = Mark::kRight;
};

// An image that a source made for the page.
struct Picture {
  std::string title;
  std::string png;
};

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

// What one step of `passes` did to the values and to the graph.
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
  double Coverage() const {
    return static_cast<double>(Compared()) / std::max(static_cast<double>(Compared() + not_compared + left_out), 1.0);
  }
  // With `sign` 1, how many of each opcode were added; with -1, how many were removed.
  std::map<std::string, int64_t> OpcodeChanges(int64_t sign) const;
};

// One half of a line in the table of cases.
struct CheckBrief {
  std::optional<Verdict> verdict;  // none if nothing was to be checked
  bool waived = false;
  std::optional<double> max_abs;
  std::optional<double> fail_ratio;
};

struct CaseReport {
  CheckBrief attention;
  CheckBrief lse;
  std::string details;   // of the comparisons that fail
  std::string analysis;  // with --fail_analysis, of a failing output
};

struct Findings {
  std::string name;                  // the `run` column
  std::string identity;              // what the keys of its rows begin with; the same every night
  std::string date;                  // when its inputs were last changed
  std::string lost;                  // what the history knows of it and tonight lacks, in words
  std::string excuse;                // the reason of a waiver that names the run as a whole
  std::vector<std::string> command;  // that compares this run alone, if the job's own command does more
  std::vector<ChosenInput> inputs;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  // a line each, for the terminal and the page
  std::vector<Picture> pictures;   // the most telling first
  std::vector<Timeline> timelines;
  std::vector<ErrorPoint> error_curve;
  std::vector<StepFindings> pass_steps;
  CaseReport case_report;
};

}  // namespace dumpdiff
