#pragma once

#include <deque>
#include <string>
#include <vector>

#include "pipeline/engine/flow.h"
#include "pipeline/engine/kin_search.h"
#include "pipeline/history/changes.h"

namespace dumpdiff {

// Takes the rows of one run in order. It completes their keys, classes their changes, counts them, holds back those
// that tracing may concern, and cuts the rest into pages.
class RunCollector {
 public:
  RunCollector(const Source& source, size_t items, const FlowOptions& options);

  // What a waiver may call the run.
  std::span<const std::string> Names() const { return names_; }

  // For each row before it is added; on any thread.
  void Prepare(Row& row, std::string& details);
  void Add(std::vector<Row> rows, const std::string& details, uint64_t bytes_read);
  // Traces the held rows, with those of the source's further items, and releases them.
  void Finish(Source& source, std::vector<Row> further, uint64_t bytes_read);

  std::vector<Page> TakeFullPages() { return std::exchange(full_pages_, {}); }
  RunSummary TakeSummary() { return std::move(summary_); }

 private:
  bool IsShown(const Row& row) const;
  void CountCoverage(const Row& row);
  void CountMissing(const Review& review);
  void ReviewAndTrace(Source& source);
  void ClassifyAndEmit(Row&& row);
  void AddPortraits(Source& source, const std::vector<const Row*>& examples);
  void Emit(Row&& row);
  void EndPage() { full_pages_.push_back(std::exchange(page_, {})); }

  const FlowContext& context_;
  const FlowOptions& options_;
  std::string name_;
  std::vector<std::string> names_;
  RunKeys keys_;
  ChangeTracker tracker_;
  KinSearch kin_;
  RunSummary summary_;
  std::deque<Row> unclassed_;  // while the night may be another try
  std::vector<Row> held_;
  std::map<std::optional<int64_t>, Counts> tiles_;  // by device
  Counts all_rows_;
  Page page_;
  std::vector<Page> full_pages_;
};

}  // namespace dumpdiff
