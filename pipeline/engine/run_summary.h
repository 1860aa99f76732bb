// What is kept of a run once its rows are written. The reports are made from these alone.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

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
  int64_t uncovered = 0;  // rows with elements that no tile covers

  void Add(const Counts& other);
  int64_t Compared() const { return pass + fail; }
  // The share of rows and missing goldens that was compared.
  double Coverage() const;
};

// An input that was chosen, such as {"goldens", "run/verify"}.
struct ChosenInput {
  std::string what;
  std::string path;
};

// A row in brief.
struct RowBrief {
  std::optional<int64_t> device;
  std::string name;
  std::string verdict;
  std::string reason;
};

// An image that a source made for the page.
struct Picture {
  std::string title;
  std::string png;
};

struct RunSummary {
  std::string name;
  std::vector<ChosenInput> inputs;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  // findings about the run as a whole, a line each, for the terminal and the page
  std::vector<Picture> pictures;   // the most telling first
  Counts counts;
  std::map<std::string, int64_t> skips;  // by kind of reason
  std::vector<RowBrief> first_failures;
  std::vector<RowBrief> first_errors;
  uint64_t bytes_read = 0;

  void Tally(const Row& row);
};

Counts TotalCounts(const std::vector<RunSummary>& runs);
std::map<std::string, int64_t> TotalSkips(const std::vector<RunSummary>& runs);
uint64_t TotalBytesRead(const std::vector<RunSummary>& runs);

}  // namespace dumpdiff
