// What is kept of a run once its rows are written. The reports are made from these alone.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "pipeline/model/cause.h"
#include "pipeline/model/changes.h"
#include "pipeline/model/findings.h"
#include "pipeline/model/nights.h"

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
  int64_t newly_failing = 0;  // see RowChange
  int64_t exempt = 0;         // of the skips; see Obstacle
  int64_t weak = 0;           // of the passes

  void Add(const Counts& other);
  void Add(const Row& row);
  int64_t Compared() const { return pass + fail; }
  // The share of rows and missing goldens that was compared.
  double Coverage() const;
};

// A row in brief, as printable text.
struct RowBrief {
  std::string name;
  std::string reason;

  static RowBrief Of(const Row& row);
  // Appends it if the list is still short.
  void KeepAmongFirst(std::vector<RowBrief>& first) const;
};

// The rows of one kernel; where there are no kernels, of one tensor.
struct RowGroup {
  std::string opcode;
  Counts counts;
  std::vector<std::string> causes;  // their ids
  RowBrief example;                 // its first error, else its first failure, else its first skip
};

// The counts, which the engine keeps.
struct Tally {
  Counts counts;
  std::map<std::string, int64_t> skips;  // by the name of their obstacle
  std::vector<RowBrief> first_errors;
  std::vector<std::pair<std::string, ThreeWayResult>> three_way;  // by the row's name
  // By device, all its tiles and missing goldens, whether or not --only shows them; under "", the whole run's rows.
  std::map<std::string, Counts> covered;
  uint64_t bytes_read = 0;

  void Add(const Row& row);
};

inline constexpr size_t kMostRowsInCloseUp = 5;

// What the terminal says of each row, where there are only a few. Its text is printable.
struct RowCloseUp {
  std::string name;
  std::string heading;
  std::vector<std::string> lines;
  std::vector<WorstElement> worst;
};

// A line of the page, and how much it deserves its place there.
struct RankedLine {
  std::pair<bool, double> badness;  // whether it is news, and its largest error
  std::string cells;
};

// What the reports keep of the rows.
struct Digest {
  std::vector<RowBrief> first_failures;        // of those without a cause
  std::vector<RowBrief> first_changes;         // new failures without a cause, and rows that drifted
  std::map<std::string, RowGroup> groups;      // by title
  std::pair<uint64_t, RowGroup*> last_kernel;  // while rows come: its group, which the next one mostly shares
  // For the page, some rows as lines of cells with tabs between them: errors, origins and news; other wrong rows; skips
  // and other changes; the rest.
  std::array<std::vector<std::string>, 4> page_lines;
  // Until the run ends, the worst rows so far of each cause and kernel, worst first; then the very worst of each.
  std::map<std::string, std::vector<RankedLine>> worst_lines;
  std::vector<std::string> leading_lines;
  std::vector<RowCloseUp> close_ups;  // of the first rows
  std::vector<std::string> rules;     // that judged a row
  int64_t rows = 0;
  int64_t pictures_left_out = 0;
  int64_t timelines_left_out = 0;
};

struct RunSummary : Findings, Tally, Digest {
  std::vector<Cause> causes;  // earliest first
  Changes changes;
  std::string selection;                   // the words that chose its rows, if some were left out
  std::vector<std::string> earlier_dates;  // for its causes' NightStrips
  RunHistory history;                      // until it is written
};

// The causes of all runs, joined where they have one id and the same source lines.
std::vector<Cause> JoinedCauses(const std::vector<RunSummary>& runs);
Counts TotalCounts(const std::vector<RunSummary>& runs);
std::map<std::string, int64_t> TotalSkips(const std::vector<RunSummary>& runs);
uint64_t TotalBytesRead(const std::vector<RunSummary>& runs);

}  // namespace dumpdiff
