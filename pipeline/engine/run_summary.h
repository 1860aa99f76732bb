// What is kept of a run once its rows are written. The reports are made from these alone.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/engine/baseline.h"
#include "pipeline/engine/causes.h"
#include "pipeline/engine/row.h"

namespace dumpdiff {

struct Counts {
  int64_t pass = 0;
  int64_t fail = 0;  // waived ones included
  int64_t skip = 0;
  int64_t error = 0;
  int64_t missing = 0;  // goldens that no dump answers
  int64_t suspect = 0;
  int64_t waived = 0;
  int64_t uncovered = 0;      // rows with elements that no tile covers
  int64_t newly_failing = 0;  // failures without a waiver that the baseline, if any, did not have
  int64_t exempt = 0;         // of the skips; see Row::exempt

  void Add(const Counts& other);
  void Add(const Row& row);
  int64_t Compared() const { return pass + fail; }
  // The share of rows and missing goldens that was compared.
  double Coverage() const;
};

// An input that was chosen, such as {"goldens", "run/verify"}.
struct ChosenInput {
  std::string what;
  std::string path;
};

// A row in brief, as printable text.
struct RowBrief {
  std::string name;
  std::string reason;
};

// The rows of one kernel; where there are no kernels, of one tensor.
struct RowGroup {
  std::string opcode;
  Counts counts;
  std::vector<std::string> causes;  // their ids
  RowBrief example;                 // its first error, else its first failure, else its first skip
};

// When and where the tasks ran.
struct Timeline {
  std::string device;
  std::vector<int64_t> tasks;  // core, start, length and mark of each, in ticks from the first start
  int64_t left_out = 0;
};

// An image that a source made for the page.
struct Picture {
  std::string title;
  std::string png;
};

struct RunSummary {
  std::string name;
  std::vector<std::string> command;  // that compares this run alone, if the job's own command does more
  std::vector<ChosenInput> inputs;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  // findings about the run as a whole, a line each, for the terminal and the page
  std::vector<Picture> pictures;   // the most telling first
  Counts counts;
  std::map<std::string, int64_t> skips;  // by kind of reason
  std::vector<RowBrief> first_failures;  // of those without a cause
  std::vector<RowBrief> first_errors;
  std::vector<RowBrief> first_changes;  // new failures without a cause, and rows that drifted
  std::vector<Cause> causes;            // earliest first
  Changes changes;
  std::map<std::string, RowGroup> groups;  // by title
  // For the page, some rows as lines of cells with tabs between them: errors, origins and news; other wrong rows; skips
  // and other changes; the rest.
  std::array<std::vector<std::string>, 4> page_lines;
  int64_t rows = 0;
  std::vector<Timeline> timelines;
  uint64_t bytes_read = 0;

  void Tally(const Row& row);
};

// Those of all runs, with causes of one id and the same source lines joined.
std::vector<Cause> JoinedCauses(const std::vector<RunSummary>& runs);
Counts TotalCounts(const std::vector<RunSummary>& runs);
std::map<std::string, int64_t> TotalSkips(const std::vector<RunSummary>& runs);
uint64_t TotalBytesRead(const std::vector<RunSummary>& runs);

}  // namespace dumpdiff
