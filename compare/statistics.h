// What one pass over a pair of tensors yields. Statistics of parts can be merged into those of the whole.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "formats/core/element_codec.h"

namespace dumpdiff {

// Extremes and sums cover the finite values.
struct SideTotals {
  Wide min = std::numeric_limits<Wide>::max();
  Wide max = std::numeric_limits<Wide>::lowest();
  Wide sum = 0;
  Wide abs_sum = 0;
  int64_t finite = 0;
  int64_t zeros = 0;
  int64_t nans = 0;
  int64_t positive_infinities = 0;
  int64_t negative_infinities = 0;

  void Merge(const SideTotals& other);
  int64_t NonFinite() const { return nans + positive_infinities + negative_infinities; }
  std::optional<double> Mean() const;
  std::optional<double> AbsMean() const;
};

// Sums and maxima cover the pairs whose difference is finite.
struct Totals {
  SideTotals golden;
  SideTotals tested;
  Wide max_abs = 0;
  Wide abs_error_sum = 0;
  Wide squared_error_sum = 0;
  Wide relative_error_sum = 0;  // of 2d / (|g| + |t|), where that is defined
  Wide dot = 0;
  Wide golden_squares = 0;
  Wide tested_squares = 0;
  double needed_atol = 0;  // see ElementOutcome; meaningful if warn > 0
  int64_t total = 0;
  int64_t both_zero = 0;
  int64_t warn = 0;       // over the tolerance
  int64_t fail = 0;       // over the hard limit
  int64_t nonfinite = 0;  // pairs with a non-finite difference, of which:
  int64_t same_infinity = 0;
  int64_t both_nan = 0;

  void Merge(const Totals& other);
  int64_t FinitePairs() const { return total - nonfinite; }
  int64_t UnsharedNonFinite() const { return nonfinite - same_infinity - both_nan; }
  std::optional<double> Mae() const;
  std::optional<double> Mre() const;
  std::optional<double> Rmse() const;
  std::optional<double> Cosine() const;
};

// The largest of a stream of non-negative values. Zeros are not kept.
class TopValues {
 public:
  static constexpr size_t kKept = 100;
  static constexpr size_t kFew = 8;

  void Add(double value) {
    if (value > floor_) Keep(value);
  }
  // At most kKept positive values.
  void AddWithFewLargestFirst(std::span<const double> values);
  void Merge(const TopValues& other);
  // The mean of the `k` largest, for k <= kKept, when `population` values were added.
  std::optional<double> Mean(size_t k, int64_t population) const;

 private:
  void Keep(double value);

  std::vector<double> values_;
  double floor_ = 0;
  bool has_few_largest_first_ = false;
};

// Flat indices, `end` excluded.
struct FlatRange {
  int64_t begin = 0;
  int64_t end = 0;
};

// The totals with the means of the largest errors: all that a row reports.
struct Figures : Totals {
  std::optional<double> mae_top8;
  std::optional<double> mae_top100;
  std::optional<double> mre_top8;
  std::optional<double> mre_top100;
};

struct Statistics : Totals {
  TopValues top_abs;
  TopValues top_relative;
  // Every element that is over a limit or non-finite lies in one of these, so a second pass can skip the rest.
  // They are sorted and disjoint. Merge leaves them alone.
  std::vector<FlatRange> offending_ranges;

  void Merge(const Statistics& other);
  Figures Summarize() const;
};

}  // namespace dumpdiff
