#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "pipeline/engine/source.h"

namespace dumpdiff {

// Rows and mismatch lines that become one zstd frame each.
struct Page {
  std::vector<Row> rows;
  std::string mismatch_lines;
};

// Takes the rows of one run in order. It completes their keys, classes their changes, counts them, holds back those
// that tracing may concern, and cuts the rest into pages.
class RunCollector {
 public:
  // `baseline` may be null.
  RunCollector(const Judge& judge, const std::string& identity, const Baseline* baseline, size_t items,
               RunSummary& summary);

  // For each row before it is added; on any thread.
  void BeginKey(Row& row) const { row.key.insert(0, key_prefix_); }
  void Add(std::vector<Row> rows, const std::string& mismatch_lines);
  // Lets the source finish, and releases the held rows.
  void Finish(Source& source);
  std::vector<Page> TakeFullPages() { return std::exchange(full_pages_, {}); }

 private:
  void NumberKey(Row& row);
  // Returns whether the row is to be reported.
  bool Admit(Row& row);
  void FindCauses(Source& source);
  void Emit(Row&& row);
  void EndPage();

  const Judge& judge_;
  RunSummary& summary_;
  std::string key_prefix_;
  std::unordered_map<size_t, uint32_t> key_repeats_;  // by hash
  std::optional<ChangeTracker> tracker_;
  std::vector<Row> held_;
  Page page_;
  std::vector<Page> full_pages_;
};

}  // namespace dumpdiff
