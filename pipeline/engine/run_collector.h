#pragma once

#include <string>
#include <vector>

#include "pipeline/engine/flow.h"
#include "pipeline/engine/kin_search.h"
#include "pipeline/history/changes.h"
#include "pipeline/trace/causes.h"

namespace dumpdiff {

// The rows that count for coverage, whether or not they are shown.
struct CoveredRows {
  std::map<std::optional<int64_t>, Counts> tiles;  // by device
  Counts all;

  void Add(const Row& row);
  void Add(const CoveredRows& other);
};

// The rows of some adjacent items, after all was done to them that needs no order.
struct PreparedRows {
  struct Turn {
    uint64_t key_hash;
    RowCodes codes;
    // Null if the row is held. With these, all rows can be fetched at once, rather than one after the other in the
    // list.
    const Row* passing = nullptr;
    std::string_view key;
    size_t details_end = 0;  // in `details`
  };

  std::vector<Turn> turns;  // of all rows
  Rows passing;
  CoveredRows covered;  // of those
  std::vector<HeldRow> held;
  std::vector<std::pair<std::string, ThreeWayResult>> three_way;
  std::string details;
  uint64_t bytes_read = 0;
};

// Takes the rows of one run in order. It completes their keys, classes their changes, counts them, holds back those
// that tracing may concern, and cuts the rest into pages.
class RunCollector {
 public:
  RunCollector(const Source& source, const Plan& plan, const FlowOptions& options);

  // What a waiver may call the run.
  std::span<const std::string> Names() const { return names_; }

  // On any thread.
  void Prepare(Rows judged, PreparedRows& rows);
  void Add(PreparedRows rows);
  // Traces the held rows, with those of the source's further items. Where that fills pages, it calls `take_pages`.
  void Trace(Source& source, std::vector<HeldRow> further, uint64_t bytes_read,
             const std::function<void()>& take_pages);
  // Then this puts some of them into pages. Returns false when all are, and the summary is complete.
  bool Release(Source& source);

  std::vector<Page> TakeFullPages() { return std::exchange(full_pages_, {}); }
  RunSummary TakeSummary() { return std::move(summary_); }

 private:
  bool IsShown(const Row& row) const;
  void TakeDetails(Row& row, std::string& details) const;
  void AddDetailsToPage(std::string_view details);
  void CountMissing();
  void SettleGrowth(Source& source, const std::vector<GrowthVerdict>& verdicts,
                    const std::function<void()>& take_pages);
  void ReviewAndTrace(Source& source, const std::function<void()>& take_pages);
  void Summarize(Source& source);
  void AddPortraits(Source& source, const std::vector<const HeldRow*>& examples);
  void AddWorstElements(Source& source);
  // Takes the first of the rows.
  void ClassifyAndEmit(Rows& rows, const HeldRow* held, std::optional<RowCodes> codes = {});
  void EndPage() { full_pages_.push_back(std::exchange(page_, {})); }

  const FlowContext& context_;
  const FlowOptions& options_;
  bool holds_all_rows_;
  std::string name_;
  std::vector<std::string> names_;
  RunKeys keys_;
  ChangeTracker tracker_;
  KinSearch kin_;
  RunSummary summary_;
  std::vector<HeldRow> unclassed_;  // passing rows, while the night may be another try
  std::vector<HeldRow> held_;
  size_t released_ = 0;  // of both
  Absent absent_;
  std::set<std::string> cause_ids_;
  std::optional<CauseCounter> causes_;
  CoveredRows covered_;
  Page page_;
  std::vector<Page> full_pages_;
};

}  // namespace dumpdiff
