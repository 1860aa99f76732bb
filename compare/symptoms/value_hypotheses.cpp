// Ideas in which each element stays in its place.
#include <fmt/core.h>

#include "compare/symptoms/hypothesis.h"
#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

// How far the non-zero elements of the tested tensor reach: in row-major order, and along each axis.
struct NonZeroReach {
  int64_t flat = 0;
  Shape along;
};

NonZeroReach FindNonZeroReach(const TensorView& tested) {
  NonZeroReach reach{0, Shape(tested.shape.size(), 0)};
  const int64_t columns = tested.shape.back();
  const std::array<FlatRange, 1> everything = {{{0, tested.Count()}}};
  WalkValues(tested, tested, everything, [&](const ValueBlock& block) {
    // Only the last non-zero element of each row can extend the reach.
    for (auto i = std::ssize(block.tested) - 1; i >= 0; --i) {
      if (block.tested[i] == 0) continue;
      reach.flat = std::max(reach.flat, block.first + i + 1);
      const Shape at = CoordinatesOf(block.first + i, tested.shape);
      for (size_t axis = 0; axis < at.size(); ++axis) reach.along[axis] = std::max(reach.along[axis], at[axis] + 1);
      i -= (block.first + i) % columns;
    }
    return true;
  });
  return reach;
}

Hypothesis ZeroPastReach(const Shape& shape, const Shape& reach, const std::vector<size_t>& axes) {
  std::string words;
  for (const size_t axis : axes) {
    words += fmt::format("{}the last {} of {} {}", words.empty() ? "" : " and ", shape[axis] - reach[axis], shape[axis],
                         AxisWords(axis, shape.size()));
  }
  return {Symptom::kZeroTail, words + " are zero", [=, strides = RowMajorStrides(shape)](const Probe& element) {
            const auto past = [&](size_t axis) { return element.index / strides[axis] % shape[axis] >= reach[axis]; };
            return std::any_of(axes.begin(), axes.end(), past) ? 0 : element.golden;
          }};
}

void AddZeroTails(const Evidence& evidence, std::vector<Hypothesis>& ideas) {
  const TensorView& tested = evidence.tested;
  const int64_t count = tested.Count();
  if (evidence.significant < 2 || DecodeElement(tested.type, tested.Element(count - 1)) != 0) return;
  const NonZeroReach reach = FindNonZeroReach(tested);
  std::vector<size_t> short_axes;
  for (size_t axis = 0; axis < tested.shape.size(); ++axis) {
    if (reach.along[axis] == tested.shape[axis]) continue;
    short_axes.push_back(axis);
    ideas.push_back(ZeroPastReach(tested.shape, reach.along, {axis}));
  }
  ideas.push_back({Symptom::kZeroTail, fmt::format("the last {} of {} elements are zero", count - reach.flat, count),
                   [end = reach.flat](const Probe& element) { return element.index < end ? element.golden : 0; }});
  if (short_axes.size() > 1) ideas.push_back(ZeroPastReach(tested.shape, reach.along, short_axes));
}

// Enough digits to tell the factor from 1.
std::string FactorText(double factor) {
  const int digits = static_cast<int>(std::clamp(3 - std::log10(std::abs(factor - 1) + 1e-30), 4.0, 15.0));
  return fmt::format("{:.{}g}", factor, digits);
}

void AddScaling(const Evidence& evidence, std::vector<Hypothesis>& ideas) {
  // Any tiny output is "the golden times nearly 0"; the two must also be proportional.
  if (evidence.significant < 2 || std::abs(evidence.statistics.Cosine().value_or(0)) < 0.98) return;
  const Totals& totals = evidence.statistics;
  double factor = 1 + evidence.error_times_golden / evidence.golden_squares;
  if (std::abs(factor) < 1e-6) factor = static_cast<double>(totals.dot / totals.golden_squares);
  if (std::abs(factor + 1) <= std::max(2e-3, evidence.scale.Epsilon())) {
    ideas.push_back({Symptom::kNegated, "every sign is flipped", [](const Probe& element) { return -element.golden; }});
  } else {
    ideas.push_back({Symptom::kScaled, "scaled by " + FactorText(factor),
                     [factor](const Probe& element) { return factor * element.golden; }, true});
  }
}

void AddOffset(const Evidence& evidence, std::vector<Hypothesis>& ideas) {
  if (evidence.significant < 2 || evidence.pairs == 0) return;
  const double offset = evidence.error_sum / static_cast<double>(evidence.pairs) * evidence.unit;
  ideas.push_back({Symptom::kOffset, fmt::format("a constant offset of {:+.4g}", offset),
                   [offset](const Probe& element) { return element.golden + offset; }, true});
}

bool IsPowerOfTwo(double value) { return std::abs(value) == std::exp2(std::round(std::log2(std::abs(value)))); }

void AddSaturation(const Evidence& evidence, std::vector<Hypothesis>& ideas) {
  const auto low = static_cast<double>(evidence.statistics.tested.min);
  const auto high = static_cast<double>(evidence.statistics.tested.max);
  const auto any_probe = [&](auto test) { return std::any_of(evidence.probes.begin(), evidence.probes.end(), test); };
  const auto cut_at = [&](double limit, Wide golden_extreme, double direction) {
    const auto extreme = static_cast<double>(golden_extreme);
    return any_probe(
               [&](const Probe& probe) { return probe.tested == limit && (probe.golden - limit) * direction > 0; }) ||
           (extreme - limit) * direction > evidence.scale.Significant(extreme, limit);
  };
  const auto at_limit = [&](const Probe& probe) {
    const double step = 2 * evidence.scale.Epsilon() * std::abs(probe.tested);
    return probe.tested - low <= step || high - probe.tested <= step;
  };
  const auto probes_at_limit = std::count_if(evidence.probes.begin(), evidence.probes.end(), at_limit);
  if (!(low < high) || 2 * probes_at_limit < std::ssize(evidence.probes)) return;
  const bool below = cut_at(low, evidence.statistics.golden.min, -1);
  const bool above = cut_at(high, evidence.statistics.golden.max, 1);
  // One element at the extreme shows no limit, unless the limit is a round one.
  if ((!below && !above) || (evidence.significant < 2 && !IsPowerOfTwo(above ? high : low))) return;
  ideas.push_back({Symptom::kSaturated,
                   below && above
                       ? fmt::format("saturated at {:.6g} and {:.6g}", low, high)
                       : fmt::format("saturated {} at {:.6g}", above ? "above" : "below", above ? high : low),
                   [low, high](const Probe& element) { return std::clamp(element.golden, low, high); }});
}

}  // namespace

std::vector<Hypothesis> ValueHypotheses(const Evidence& evidence) {
  std::vector<Hypothesis> ideas;
  AddZeroTails(evidence, ideas);
  AddScaling(evidence, ideas);
  AddOffset(evidence, ideas);
  AddSaturation(evidence, ideas);
  return ideas;
}

}  // namespace dumpdiff
