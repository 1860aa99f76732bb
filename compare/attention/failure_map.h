// Where the failing elements of an attention output lie: by batch, head and position, and along D.
#pragma once

#include <functional>
#include <vector>

#include "compare/attention/layout.h"
#include "compare/rules/rule.h"

namespace dumpdiff {

// The elements of one batch, head or position.
struct FailureGroup {
  int64_t index = 0;
  int64_t failures = 0;
  int64_t elements = 0;
  double max_error = 0;  // 0 without a failure; infinite where a failing difference is not finite
  double failing_error_sum = 0;

  void Add(const FailureGroup& other);
  double Ratio() const { return elements == 0 ? 0 : static_cast<double>(failures) / static_cast<double>(elements); }
};

// Positions along D, both ends included.
struct FailureRun {
  int64_t first = 0;
  int64_t last = 0;

  int64_t Length() const { return last - first + 1; }
};

enum class RowPattern : uint8_t { kWholeRow, kLongRuns, kScattered, kMixed };

struct WorstRow {
  int64_t head = 0;
  int64_t position = 0;
  int64_t failures = 0;
  std::vector<FailureRun> runs;
  RowPattern pattern = RowPattern::kMixed;
};

// One head of one batch: a matrix of positions by D.
struct Panel {
  int64_t batch = 0;
  int64_t head = 0;
  FailureGroup totals;
  double max_relative = 0;  // of the finite ones
};

struct ElementError {
  double absolute = 0;
  double relative = 0;  // |g - t| / (|g| + 1e-6)
  bool fails = false;
};

class FailureMap {
 public:
  // Two BNSD views of one shape, which must outlive the map. Reads them once, on all cores.
  FailureMap(TensorView golden, TensorView tested, std::vector<Sequence> batches, const Rule& rule);

  const std::vector<Sequence>& Sequences() const { return batches_; }
  int64_t RowSize() const { return golden_.shape[3]; }

  // Rankings are by descending failure ratio, ties by lower index.
  std::vector<FailureGroup> WorstBatches() const;
  std::vector<FailureGroup> WorstHeads() const;
  std::vector<FailureGroup> WorstPositions() const;
  // Ties by the largest relative error first. Empty panels are left out.
  std::vector<Panel> WorstPanels() const;

  // The row of a batch with the most failures; the batch must have one.
  WorstRow WorstRowOf(int64_t batch) const;
  // A panel cut into chunks of `step` positions.
  std::vector<FailureGroup> Chunks(int64_t batch, int64_t head, int64_t step) const;
  // Reads one row again.
  std::vector<ElementError> ErrorsOf(int64_t batch, int64_t head, int64_t position) const;

 private:
  struct RowTotals {
    int64_t failures = 0;
    double failing_error_sum = 0;
    double max_error = 0;
    double max_relative = 0;
  };
  struct RowPlace {
    int64_t batch;
    int64_t head;
    int64_t position;
  };

  size_t RowNumber(const RowPlace& place) const;
  FailureGroup GroupOf(const RowPlace& place) const;
  void ForEachRowOf(int64_t batch, const std::function<void(const RowPlace&)>& visit) const;
  std::vector<FailureGroup> RankBy(int64_t RowPlace::*axis, int64_t extent) const;
  std::vector<ElementError> ErrorsAt(int64_t index, int64_t head, int64_t token) const;

  TensorView golden_;
  TensorView tested_;
  std::vector<Sequence> batches_;
  Rule rule_;
  std::vector<RowTotals> rows_;
};

}  // namespace dumpdiff
