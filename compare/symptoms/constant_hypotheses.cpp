// Ideas in which the wrong elements hold one value, or two.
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

// The value that nearly all probes hold.
std::optional<double> CommonValue(const Evidence& evidence) {
  const std::vector<Probe>& probes = evidence.probes;
  for (const size_t place : {probes.size() / 2, probes.size() / 4}) {
    const double value = probes[place].tested;
    const double rounding = value == 0 ? 0 : evidence.rounding.slope * std::abs(value);
    const auto is_same = [&](const Probe& probe) { return std::abs(probe.tested - value) <= rounding; };
    if (8 * std::ranges::count_if(probes, is_same) >= 7 * std::ssize(probes)) return value;
  }
  return std::nullopt;
}

void TryZeroTails(const Evidence& evidence, Contest& contest) {
  const TensorView& tested = evidence.tested;
  const int64_t count = tested.Count();
  if (DecodeElement(tested.type, tested.Element(count - 1)) != 0) return;
  const NonZeroReach reach = FindNonZeroReach(tested);
  std::vector<size_t> short_axes;
  for (size_t axis = 0; axis < tested.shape.size(); ++axis) {
    if (reach.along[axis] == tested.shape[axis]) continue;
    short_axes.push_back(axis);
    contest.Enter(ZeroPastReach(tested.shape, reach.along, {axis}));
  }
  contest.Enter({Symptom::kZeroTail, fmt::format("the last {} of {} elements are zero", count - reach.flat, count),
                 [end = reach.flat](const Probe& element) { return element.index < end ? element.golden : 0; }});
  if (short_axes.size() > 1) contest.Enter(ZeroPastReach(tested.shape, reach.along, short_axes));
}

Hypothesis Constant(double value, const Evidence& evidence) {
  Hypothesis idea{Symptom::kZeroed, "zeros", [value](const Probe& /*element*/) { return value; }};
  if (value == 0) return idea;
  idea.symptom = Symptom::kFill;
  idea.words = fmt::format("filled with {:.6g}", value);
  const double golden = evidence.probes.front().golden;
  if (std::ranges::count(evidence.probes, golden, &Probe::golden) == std::ssize(evidence.probes))
    idea.words += fmt::format(" where the golden is all {:.6g}, so a factor or an offset fits too", golden);
  return idea;
}

bool IsPowerOfTwo(double value) { return std::abs(value) == std::exp2(std::round(std::log2(std::abs(value)))); }

std::string SaturationWords(double low, double high) {
  if (std::isfinite(low) && std::isfinite(high)) return fmt::format("saturated at {:.6g} and {:.6g}", low, high);
  return std::isfinite(high) ? fmt::format("saturated above at {:.6g}", high)
                             : fmt::format("saturated below at {:.6g}", low);
}

void TrySaturation(const Evidence& evidence, Contest& contest) {
  // The limits are those of the region, since the rest of the tensor may go beyond them.
  const std::vector<Probe>& probes = evidence.probes;
  const auto [lowest, highest] = std::ranges::minmax(probes, {}, &Probe::tested);
  const auto at_limit = [&, low = lowest.tested, high = highest.tested](const Probe& probe) {
    return probe.tested == low || probe.tested == high;
  };
  if (2 * std::ranges::count_if(probes, at_limit) < std::ssize(probes)) return;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Probe& element : evidence.sample) {
    low = std::min(low, element.tested);
    high = std::max(high, element.tested);
  }
  if (evidence.location.filling != Filling::kEven) {
    low = static_cast<double>(evidence.statistics.tested.min);
    high = static_cast<double>(evidence.statistics.tested.max);
  }
  const auto cut_at = [&](double limit, double direction) {
    return std::ranges::any_of(evidence.sample, [&](const Probe& element) {
      return element.wrong && element.tested == limit && (element.golden - limit) * direction > 0;
    });
  };
  const bool below = cut_at(low, -1);
  const bool above = cut_at(high, 1);
  // One element at the extreme shows no limit, unless the limit is a round one.
  if (!(high - low > evidence.slack.slope * std::abs(high)) || (!below && !above) ||
      (probes.size() < 2 && !IsPowerOfTwo(above ? high : low)))
    return;
  contest.Enter({Symptom::kSaturated, SaturationWords(below ? low : -HUGE_VAL, above ? high : HUGE_VAL),
                 [low, high](const Probe& element) { return std::clamp(element.golden, low, high); }});
}

// Where few values reach the limit, the part of the tensor that has it cannot be told from the rest.
void TryThinSaturation(const Evidence& evidence, Contest& contest) {
  const auto [lowest, highest] = std::ranges::minmax(evidence.probes, {}, &Probe::tested);
  const double mean = evidence.statistics.golden.Mean().value_or(0);
  const auto is_cut = [&, low = lowest.tested, high = highest.tested](const Probe& probe) {
    return (probe.tested == high && high > mean && probe.golden > high) ||
           (probe.tested == low && low < mean && probe.golden < low);
  };
  const auto [least, most] = std::ranges::minmax(evidence.probes, {}, &Probe::golden);
  if (evidence.probes.size() < 12 || least.golden == most.golden || !std::ranges::all_of(evidence.probes, is_cut))
    return;
  const double low = lowest.tested < mean ? lowest.tested : -HUGE_VAL;
  const double high = highest.tested > mean ? highest.tested : HUGE_VAL;
  contest.Enter({Symptom::kSaturated, SaturationWords(low, high) + " in a part of the tensor",
                 [=](const Probe& element) { return std::clamp(element.golden, low, high); }, 0, true});
}

bool HasSeveralInAShape(const Evidence& evidence) {
  return evidence.location.filling != Filling::kScattered && evidence.location.wrong >= 3;
}

}  // namespace

void TryConstants(const Evidence& evidence, Contest& contest) {
  const std::optional<double> common = CommonValue(evidence);
  if (common == 0 && evidence.location.wrong >= 2) TryZeroTails(evidence, contest);
  if (common && HasSeveralInAShape(evidence) && evidence.location.filling == Filling::kEven)
    contest.Enter(Constant(*common, evidence));
  TrySaturation(evidence, contest);
}

void TryScatteredConstants(const Evidence& evidence, Contest& contest) {
  if (evidence.tested.type != ElementType::kBool) TryThinSaturation(evidence, contest);
  const std::optional<double> common = CommonValue(evidence);
  // Wrong flags are all alike whatever the fault.
  const bool telling = evidence.location.filling == Filling::kClumps || evidence.tested.type != ElementType::kBool;
  if (!common || !HasSeveralInAShape(evidence) || !telling) return;
  Hypothesis idea = Constant(*common, evidence);
  idea.only_wrong = true;
  contest.Enter(idea);
}

}  // namespace dumpdiff
