#include "compare/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace dumpdiff {
namespace {

std::optional<double> MeanOf(Wide sum, int64_t count) {
  if (count == 0) return std::nullopt;
  return static_cast<double>(sum / count);
}

constexpr size_t kFew = TopValues::kFew;

// The order of the values depends on how their file was read, and must not change the sum. So each is split at the last
// place of a number that no sum of them reaches, and both parts add without rounding.
template <typename Number>
Wide SumInAnyOrder(std::span<const double> values, double largest) {
  static_assert(TopValues::kKept <= 128);
  const Number beyond = Number{largest} * 128;
  const auto sum = [&](auto part) {
    return std::transform_reduce(values.begin(), values.end(), Number{0}, std::plus(), part);
  };
  const auto upper = [&](double value) { return (value + beyond) - beyond; };
  return Wide{sum(upper)} + sum([&](double value) { return value - upper(value); });
}

Wide SumOf(std::span<const double> values) {
  const double largest =
      std::reduce(values.begin(), values.end(), 0.0, [](double a, double b) { return std::max(a, b); });
  // Wide numbers add slowly, and are needed only where doubles would overflow.
  return largest < 1e300 ? SumInAnyOrder<double>(values, largest) : SumInAnyOrder<Wide>(values, largest);
}

// Each value sinks to its place by minima and maxima, because a sort would mispredict most of its branches.
std::array<double, kFew> FewLargest(const std::vector<double>& values) {
  std::array<double, kFew> largest{};
  for (const double value : values) {
    for (size_t i = kFew - 1; i > 0; --i) largest[i] = std::max(largest[i], std::min(largest[i - 1], value));
    largest[0] = std::max(largest[0], value);
  }
  return largest;
}

}  // namespace

void SideTotals::Merge(const SideTotals& other) {
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  sum += other.sum;
  abs_sum += other.abs_sum;
  finite += other.finite;
  zeros += other.zeros;
  nans += other.nans;
  positive_infinities += other.positive_infinities;
  negative_infinities += other.negative_infinities;
}

std::optional<double> SideTotals::Mean() const { return MeanOf(sum, finite); }
std::optional<double> SideTotals::AbsMean() const { return MeanOf(abs_sum, finite); }

void Totals::Merge(const Totals& other) {
  golden.Merge(other.golden);
  tested.Merge(other.tested);
  max_abs = std::max(max_abs, other.max_abs);
  needed_atol = std::max(needed_atol, other.needed_atol);
  for (const auto sum : {&Totals::abs_error_sum, &Totals::squared_error_sum, &Totals::relative_error_sum, &Totals::dot,
                         &Totals::golden_squares, &Totals::tested_squares}) {
    this->*sum += other.*sum;
  }
  for (const auto count : {&Totals::total, &Totals::both_zero, &Totals::warn, &Totals::fail, &Totals::nonfinite,
                           &Totals::same_infinity, &Totals::both_nan}) {
    this->*count += other.*count;
  }
}

std::optional<double> Totals::Mae() const { return MeanOf(abs_error_sum, FinitePairs()); }

std::optional<double> Totals::Mre() const {
  // Where all pairs are zeros there is no relative error rather than an undefined one.
  return FinitePairs() == both_zero ? Mae() : MeanOf(relative_error_sum, FinitePairs() - both_zero);
}

std::optional<double> Totals::Rmse() const {
  if (FinitePairs() == 0) return std::nullopt;
  return static_cast<double>(std::sqrt(squared_error_sum / FinitePairs()));
}

std::optional<double> Totals::Cosine() const {
  if (golden_squares == 0 || tested_squares == 0) return std::nullopt;
  return std::clamp(static_cast<double>(dot / std::sqrt(golden_squares * tested_squares)), -1.0, 1.0);
}

void TopValues::Keep(double value) {
  has_few_largest_first_ = false;
  values_.push_back(value);
  if (values_.size() < 2 * kKept) return;
  std::nth_element(values_.begin(), values_.begin() + kKept - 1, values_.end(), std::greater<>());
  values_.resize(kKept);
  floor_ = values_.back();
}

void TopValues::AddWithFewLargestFirst(std::span<const double> values) {
  if (values_.empty()) {
    values_.assign(values.begin(), values.end());
    has_few_largest_first_ = true;
    return;
  }
  for (const double value : values) Add(value);
}

void TopValues::Merge(const TopValues& other) {
  for (const double value : other.values_) Add(value);
}

std::optional<double> TopValues::Mean(size_t k, int64_t population) const {
  const int64_t count = std::min(static_cast<int64_t>(k), population);
  if (values_.size() <= k || (k == kFew && has_few_largest_first_))
    return MeanOf(SumOf({values_.data(), std::min(k, values_.size())}), count);
  std::array<double, 2 * kKept> largest;
  if (k == kFew) {
    std::copy_n(FewLargest(values_).begin(), k, largest.begin());
  } else {
    std::nth_element(largest.begin(), largest.begin() + k, std::ranges::copy(values_, largest.begin()).out,
                     std::greater<>());
  }
  return MeanOf(SumOf({largest.data(), k}), count);
}

void Statistics::Merge(const Statistics& other) {
  Totals::Merge(other);
  top_abs.Merge(other.top_abs);
  top_relative.Merge(other.top_relative);
}

Figures Statistics::Summarize() const {
  const int64_t with_relative_error = FinitePairs() == both_zero ? both_zero : FinitePairs() - both_zero;
  return {*this, top_abs.Mean(kFew, FinitePairs()), top_abs.Mean(100, FinitePairs()),
          top_relative.Mean(kFew, with_relative_error), top_relative.Mean(100, with_relative_error)};
}

}  // namespace dumpdiff
