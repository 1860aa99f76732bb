#include "compare/error_spread.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "compare/range_decoder.h"
#include "compare/simd/row_kernel.h"

namespace dumpdiff {
namespace {

constexpr int64_t kShortestLine = 16;
constexpr int64_t kLongestRow = int64_t{1} << 18;
constexpr double kMaskedBelow = -60000;  // float16 ends soon after

int64_t RowLengthOf(const Shape& shape) {
  const size_t least_axes = shape.size() >= 4 ? shape.size() - 2 : 1;
  int64_t length = 1;
  for (size_t axes = 1; axes <= shape.size() && (axes <= least_axes || length < kShortestLine); ++axes)
    length *= shape[shape.size() - axes];
  return length;
}

// Counts squares in steps of a quarter of an octave.
class SquareHistogram {
 public:
  void Add(double square) { ++counts_[std::clamp<int64_t>(StepOf(square) + kBelowOne, 0, kSteps - 1)]; }
  void Merge(const SquareHistogram& other) {
    std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
  }

  double Median(int64_t population) const {
    int64_t step = 0;
    for (int64_t below = counts_[0]; 2 * below < population;) below += counts_[++step];
    return step == 0 ? 0 : std::bit_cast<double>(static_cast<uint64_t>(step - kBelowOne + 4 * 1023) << 50) * 1.09;
  }

 private:
  static constexpr int64_t kBelowOne = 448;
  static constexpr int64_t kSteps = 512;

  static int64_t StepOf(double square) { return (std::bit_cast<int64_t>(square) >> 50) - 4 * 1023; }

  std::array<int64_t, kSteps> counts_{};
};

struct SpreadSums {
  RowSums all;
  std::vector<double> column_gg;
  std::vector<double> column_dd;
  SquareHistogram rows;
  double worst_row = 0;
  double normalised = 0;
  int64_t stray_nonfinite = 0;

  void Merge(const SpreadSums& other) {
    all.Add(other.all);
    std::ranges::transform(column_gg, other.column_gg, column_gg.begin(), std::plus());
    std::ranges::transform(column_dd, other.column_dd, column_dd.begin(), std::plus());
    rows.Merge(other.rows);
    worst_row = std::max(worst_row, other.worst_row);
    normalised += other.normalised;
    stray_nonfinite += other.stray_nonfinite;
  }
};

class SpreadMeter {
 public:
  SpreadMeter(const TensorView& golden, const TensorView& tested, const Totals& totals)
      : golden_(golden),
        tested_(tested),
        count_(golden.Count()),
        length_(std::min(RowLengthOf(golden.shape), kLongestRow)) {
    const SideTotals& side = totals.golden;
    has_mask_ =
        (side.negative_infinities > 0 || side.min < kMaskedBelow) && (side.finite == 0 || side.max < -kMaskedBelow / 4);
    has_oddities_ = has_mask_ || totals.nonfinite > 0;
    mean_square_ = static_cast<double>(totals.golden_squares / count_);
    if (has_oddities_) mean_square_ = SumAll().all.gg / static_cast<double>(count_);
  }

  ErrorSpread Measure() const {
    const SpreadSums sums = SumAll();
    const auto count = static_cast<double>(count_);
    // An error where the golden has only zeros counts as a whole one.
    const double size = mean_square_ > 0 ? mean_square_ : sums.all.dd / count;
    ErrorSpread spread{.golden_rms = std::sqrt(mean_square_), .stray_nonfinite = sums.stray_nonfinite};
    if (sums.all.dd == 0) return spread;
    const double offset = sums.all.d / count;
    const double mean = sums.all.g / count;
    const double variance = sums.all.gg / count - mean * mean;
    const double covariance = sums.all.dg / count - offset * mean;
    spread.whole = std::sqrt(sums.all.dd / count / size);
    spread.drift =
        std::sqrt((offset * offset + (variance > 1e-12 * size ? covariance * covariance / variance : 0)) / size);
    spread.median_row = std::sqrt(sums.rows.Median(Rows()));
    spread.worst_row = std::sqrt(sums.worst_row);
    spread.normalised = std::sqrt(sums.normalised / static_cast<double>(Rows()));
    for (int64_t column = 0; column < length_ && Rows() >= kShortestLine; ++column) {
      const double own = std::max(sums.column_gg[column], size * static_cast<double>(Rows()));
      spread.worst_column = std::max(spread.worst_column, std::sqrt(sums.column_dd[column] / own));
    }
    return spread;
  }

 private:
  int64_t Rows() const { return (count_ + length_ - 1) / length_; }

  // Turns what is left out into zeros.
  int64_t ClearOddities(double* golden, double* tested, size_t count) const {
    int64_t stray = 0;
    for (size_t i = 0; i < count; ++i) {
      const bool is_masked = has_mask_ && golden[i] < kMaskedBelow && tested[i] < kMaskedBelow;
      const bool is_finite = std::isfinite(golden[i]) && std::isfinite(tested[i]);
      const bool is_shared = golden[i] == tested[i] || (std::isnan(golden[i]) && std::isnan(tested[i]));
      stray += is_masked || is_finite || is_shared ? 0 : 1;
      if (is_masked || !is_finite) golden[i] = tested[i] = 0;
    }
    return stray;
  }

  PairBlock BlockAt(RangeDecoder& goldens, RangeDecoder& testeds, int64_t first, size_t count, SpreadSums& sums) const {
    if (!has_oddities_ && IsSummedInPlace(golden_.type) && IsSummedInPlace(tested_.type))
      return {goldens.Stored(first, count), testeds.Stored(first, count), golden_.type, tested_.type, count};
    double* golden = goldens.Decode(first, count);
    double* tested = testeds.Decode(first, count);
    if (has_oddities_) sums.stray_nonfinite += ClearOddities(golden, tested, count);
    return {reinterpret_cast<const std::byte*>(golden), reinterpret_cast<const std::byte*>(tested),
            ElementType::kFloat64, ElementType::kFloat64, count};
  }

  void EndRow(const RowSums& row, SpreadSums& sums) const {
    const auto length = static_cast<double>(length_);
    const double typical = mean_square_ * length;
    const auto against = [&](double size) { return row.dd == 0 ? 0 : size > 0 ? row.dd / size : 1; };
    sums.all.Add(row);
    sums.worst_row = std::max(sums.worst_row, against(std::max(row.gg, typical)));
    sums.rows.Add(against(std::max(row.gg, typical / 16)));
    sums.normalised += against(std::max(row.gg - row.g * row.g / length, typical / 256));
  }

  SpreadSums SumRows(int64_t first_row, int64_t end_row) const {
    SpreadSums sums{.column_gg = std::vector<double>(length_), .column_dd = std::vector<double>(length_)};
    const int64_t end = std::min(end_row * length_, count_);
    RangeDecoder goldens(golden_, first_row * length_, end);
    RangeDecoder testeds(tested_, first_row * length_, end);
    RowSums row;
    size_t column = 0;
    for (int64_t first = first_row * length_; first < end; first += kBlockElements) {
      const size_t count = std::min<size_t>(kBlockElements, end - first);
      const PairBlock block = BlockAt(goldens, testeds, first, count, sums);
      for (size_t done = 0, piece = 0; done < count; done += piece) {
        piece = std::min<size_t>(length_ - column, count - done);
        row.Add(SumRow({{block.Golden(done), block.Tested(done), block.golden_type, block.tested_type, piece},
                        &sums.column_gg[column],
                        &sums.column_dd[column]}));
        column = std::cmp_equal(column + piece, length_) ? 0 : column + piece;
        if (column == 0) EndRow(std::exchange(row, {}), sums);
      }
    }
    if (column > 0) EndRow(row, sums);
    return sums;
  }

  SpreadSums SumAll() const {
    using Range = tbb::blocked_range<int64_t>;
    const Range rows(0, Rows(), std::max<size_t>((size_t{1} << 20) / length_, 8));
    if (!rows.is_divisible()) return SumRows(0, Rows());
    const auto add = [&](const Range& some, const SpreadSums& /*nothing*/) {
      return SumRows(some.begin(), some.end());
    };
    const auto merge = [](SpreadSums first, const SpreadSums& second) {
      first.Merge(second);
      return first;
    };
    return tbb::this_task_arena::isolate(
        [&] { return tbb::parallel_deterministic_reduce(rows, SpreadSums(), add, merge); });
  }

  const TensorView& golden_;
  const TensorView& tested_;
  int64_t count_;
  int64_t length_;
  bool has_mask_ = false;
  bool has_oddities_ = false;
  double mean_square_ = 0;
};

}  // namespace

void ErrorSizes::RaiseTo(const ErrorSizes& other) {
  for (const auto size : {&ErrorSizes::whole, &ErrorSizes::median_row, &ErrorSizes::worst_row,
                          &ErrorSizes::worst_column, &ErrorSizes::drift}) {
    this->*size = std::max(this->*size, other.*size);
  }
}

ErrorSpread MeasureSpread(const TensorView& golden, const TensorView& tested, const Totals& totals) {
  if (totals.total == 0) return {};
  if (totals.max_abs == 0 && totals.UnsharedNonFinite() == 0)
    return {.golden_rms = static_cast<double>(std::sqrt(totals.golden_squares / totals.total))};
  return SpreadMeter(golden, tested, totals).Measure();
}

}  // namespace dumpdiff
