#include "compare/symptoms/kin.h"

#include <set>

#include "compare/symptoms/sampling.h"
#include "compare/symptoms/wrong_mask.h"

namespace dumpdiff {
namespace {

Ties TiesAlong(size_t axis, const TensorView& values, const TensorView& golden, std::span<const Probe> differing) {
  constexpr int64_t kLongestRun = 4096;
  const int64_t extent = golden.shape[axis];
  const int64_t stride = RowMajorStrides(golden.shape)[axis];
  const ElementReader value_at(values);
  const ElementReader golden_at(golden);
  Ties ties{std::ssize(differing)};
  for (const Probe& probe : differing) {
    const int64_t place = probe.index / stride % extent;
    const double value = value_at(probe.index);
    // Values that differ by a step here may be in the other order in the kernel.
    const auto is_tied = [&](int64_t steps) {
      const int64_t other = place + steps;
      return other >= 0 && other < extent && std::abs(steps) < kLongestRun &&
             std::abs(value_at(probe.index + steps * stride) - value) <= EpsilonOf(values.type) * std::abs(value);
    };
    int64_t first = 0;
    int64_t last = 0;
    while (is_tied(first - 1)) --first;
    while (is_tied(last + 1)) ++last;
    bool is_of_run = false;
    for (int64_t steps = first; steps <= last; ++steps)
      is_of_run |= golden_at(probe.index + steps * stride) == probe.tested;
    const bool reaches_end = place + last + 1 == extent;
    ties.tied += is_of_run || (reaches_end && first < last) ? 1 : 0;
    ties.last += reaches_end && first == last ? 1 : 0;
  }
  return ties;
}

}  // namespace

bool HoldsValuesOf(const TensorView& other, const TensorView& golden, const TensorView& tested, const Region& where) {
  constexpr int64_t kSampled = 512;
  constexpr size_t kLeastDistinct = 6;
  const std::vector<Probe> sample = SampleOf(golden, tested, where, kSampled);
  const ElementReader other_at(other);
  const double epsilon = std::min(EpsilonOf(CoarserOf(other.type, tested.type)), 1.0 / 32);
  double typical = 0;
  for (const Probe& element : sample)
    typical += std::isfinite(element.tested) ? std::abs(element.tested) / static_cast<double>(sample.size()) : 0;
  int64_t wrong = 0;
  int64_t misses = 0;
  std::set<double> distinct;
  for (const Probe& element : sample) {
    const double rounding = IsFloat(tested.type) ? (2 * epsilon + 1e-5) * (std::abs(element.tested) + typical / 2) : 0;
    const double error = std::abs(element.Error());
    if (!(error > 2 * rounding)) continue;
    const bool matches = std::abs(other_at(element.index) - element.tested) <=
                         rounding + 0.02 * std::min(error, std::abs(element.tested));
    ++wrong;
    misses += matches ? 0 : 1;
    if (16 * misses > std::ssize(sample)) return false;
    if (matches && std::abs(element.tested) > 2 * rounding && distinct.size() < kLeastDistinct)
      distinct.insert(element.tested);
  }
  return distinct.size() == kLeastDistinct && 16 * misses <= wrong;
}

Ties TiesAmong(const TensorView& values, const TensorView& golden, const TensorView& tested) {
  constexpr int64_t kMostLookedAt = 1024;
  const std::vector<Probe> differing = ProbesAt(golden, tested, WrongMask(golden, tested, {}).Spread(kMostLookedAt));
  Ties best{std::ssize(differing)};
  for (size_t axis = golden.shape.size(); axis-- > 0;) {
    const Ties ties = TiesAlong(axis, values, golden, differing);
    if (ties.tied > best.tied) best = ties;
  }
  return best;
}

}  // namespace dumpdiff
