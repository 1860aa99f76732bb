#include "pipeline/judge/error_allowance.h"

#include <algorithm>
#include <cmath>

namespace dumpdiff {
namespace {

constexpr double kMostlyZeros = 0.9;

// The error of a few elements is a poor sample.
double DoubtOf(double elements) { return 4 / std::sqrt(std::max(elements, 1.0)); }

double AbsoluteErrorOf(const MeasuredError& tensor) {
  return (tensor.spread.whole + EpsilonOf(tensor.type) / 2) * tensor.spread.golden_rms;
}

// If the tensor is a difference of two near ones, which their sums give away, the error that they leave in it.
double ErrorOfCancellation(const MeasuredError& tensor, std::span<const MeasuredError* const> earlier) {
  const double size = tensor.spread.golden_rms;
  const double doubt = 0.02 * size * std::sqrt(static_cast<double>(tensor.count));
  for (const MeasuredError* a : earlier) {
    if (a->count != tensor.count || a->spread.golden_rms < 2 * size) continue;
    for (const MeasuredError* b : earlier) {
      if (b->count != a->count || b->golden_sum == a->golden_sum) continue;
      const double apart = std::min(std::abs(a->golden_sum - b->golden_sum - tensor.golden_sum),
                                    std::abs(a->golden_sum + b->golden_sum - tensor.golden_sum));
      if (apart < doubt && std::abs(a->spread.golden_rms - b->spread.golden_rms) <= size)
        return (AbsoluteErrorOf(*a) + AbsoluteErrorOf(*b)) / size;
    }
  }
  return 0;
}

}  // namespace

double RoundingOf(ElementType type) { return EpsilonOf(type) * (BytesOf(type) > 2 ? 8 : 1); }

// The factors lie a fifth and more above the largest ratios that correct ports showed.
Excess Allowance::ExcessOf(const MeasuredError& tensor) const {
  const ErrorSpread& now = tensor.spread;
  const double doubt = DoubtOf(static_cast<double>(tensor.count) * (1 - tensor.zero_share));
  Excess worst{0, "the error", now.whole, before.whole};
  const auto weigh = [&](std::string_view measure, double error, double level, double factor) {
    const double ratio = error / ((level + rounding) * factor * slack * (1 + doubt));
    // The whole is named unless a part says much more.
    if (ratio > 1 && ratio > 2 * worst.ratio) worst = {worst.ratio, measure, error, level};
    worst.ratio = std::max(worst.ratio, ratio);
  };
  const bool is_sparse = tensor.zero_share > kMostlyZeros;
  if (minds_single_rows) weigh("the error", now.whole, before.whole, 2.5);
  if (is_sparse) return worst;
  weigh("the error of the median row", now.median_row, std::max(before.median_row, before.whole / 2), 2.5);
  if (!minds_single_rows) return worst;
  weigh("the error of the worst row", now.worst_row, std::max(before.worst_row, before.whole), 3);
  weigh("the error of the worst column", now.worst_column,
        std::max({before.worst_column, before.worst_row, before.whole}), 3.5);
  // Noise has next to no factor or offset in it, so those show far below it.
  const double drift_ratio =
      now.drift / (2 * (before.drift + rounding / 2 + before.whole * (0.25 + doubt)) * (1 + doubt));
  worst.ratio = std::max(worst.ratio, drift_ratio);
  return worst;
}

void Allowance::AdmitMagnification(const MeasuredError& tensor, std::span<const MeasuredError* const> earlier,
                                   bool is_own_output) {
  const double size = tensor.spread.golden_rms;
  const auto source = std::find_if(earlier.rbegin(), earlier.rend(),
                                   [&](const MeasuredError* other) { return other->count == tensor.count; });
  if (source == earlier.rend() || size == 0) return;
  const ErrorSpread& input = (*source)->spread;
  double magnified = ErrorOfCancellation(tensor, earlier);
  // A norm magnifies the rows that vary little.
  if (is_own_output) magnified = std::max(magnified, std::min(input.normalised, 8 * input.whole) * 0.75);
  // A softmax turns an absolute error into a relative one.
  if (tensor.lies_between_0_and_1) magnified = std::max(magnified, AbsoluteErrorOf(**source));
  // A tensor far smaller than its source may be a difference of values that were not recorded.
  if (input.golden_rms > 16 * size && IsFormless(tensor))
    magnified = std::max(magnified, std::min(AbsoluteErrorOf(**source) / size, 0.1));
  // What is left above a threshold is small, and keeps its absolute error.
  if (tensor.zero_share > kMostlyZeros)
    magnified = std::max(magnified, 3 * AbsoluteErrorOf(**source) * std::sqrt(1 - tensor.zero_share) / size);
  if (magnified <= before.whole) return;
  const double factor = before.whole > 0 ? magnified / before.whole : 0;
  before = {magnified, before.median_row * factor, before.worst_row * factor, before.worst_column * factor,
            before.drift * factor};
}

bool IsFormless(const MeasuredError& tensor) {
  const ErrorSpread& error = tensor.spread;
  // Rounded weights give each channel an offset, and those of a few channels do not average out.
  return error.drift < (0.6 + DoubtOf(static_cast<double>(tensor.count)) / 2) * error.whole &&
         error.worst_row < 5 * error.whole && error.worst_column < 6 * error.whole &&
         4 * error.median_row > error.whole;
}

}  // namespace dumpdiff
