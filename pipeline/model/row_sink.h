// Where the rows of a job go. The engine knows no output format.
#pragma once

#include <array>
#include <list>
#include <string>
#include <vector>

#include "pipeline/model/run_summary.h"

namespace dumpdiff {

// Rows are large, and a list hands them on without moving them.
using Rows = std::list<Row>;

// Finished rows of one run.
struct Page {
  Rows rows;
  std::string details;  // see RowSink::AddDetails
};

using EncodedPage = std::array<std::string, 2>;  // its rows and its details

struct Progress {
  size_t runs_done = 0;
  size_t runs = 0;
  size_t items_done = 0;  // of the run at hand
  size_t items = 0;
  std::string_view unit = "runs";
};

class RowSink {
 public:
  virtual ~RowSink() = default;

  // These three are called on any thread. A wrong row may wait long for its cause, so its offenders are turned into
  // text at once.
  virtual void AddDetails(std::string_view /*run*/, const Row& /*row*/, std::string& /*details*/) const {}
  // For each finished row, in the order of its run.
  virtual void Note(const Row& /*row*/, Digest& /*digest*/) const {}
  virtual EncodedPage Encode(std::string_view /*run*/, const Page& /*page*/) const { return {}; }

  // When all pages of a run are encoded, this is called in the order of the runs, by one thread at a time.
  virtual void Shorten(RunSummary& /*run*/) {}
  // Then this is called on any thread. The first run has the number 0.
  virtual void EncodeSummary(size_t /*number*/, RunSummary& /*run*/) const {}

  // These three are called in order, by one thread at a time.
  virtual void Write(const EncodedPage& /*page*/) {}
  virtual void Show(const Progress& /*progress*/) {}
  virtual void EndRun(RunSummary& /*run*/) {}
};

}  // namespace dumpdiff
