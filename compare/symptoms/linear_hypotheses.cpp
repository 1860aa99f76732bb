// Ideas in which the tested value is a * golden + b.
#include <fmt/core.h>

#include "compare/symptoms/hypothesis.h"

namespace dumpdiff {
namespace {

// Enough digits to tell the factor from 1.
std::string FactorText(double factor) {
  const int digits = static_cast<int>(std::fmin(std::fmax(3 - std::log10(std::abs(factor - 1)), 4), 15));
  return fmt::format("{:.{}g}", factor, digits);
}

// Weighted means, in the evidence's unit. The golden is taken about `centre`, which keeps the sums from cancelling.
struct WeightedMeans {
  double centre = 0;
  double golden = 0;
  double tested = 0;
  double golden_square = 0;
  double product = 0;

  double Factor() const { return (product + centre * tested) / (golden_square + centre * (2 * golden + centre)); }
  double Slope() const { return (product - golden * tested) / (golden_square - golden * golden); }
  double Intercept(double slope) const { return tested - slope * (golden + centre); }
};

WeightedMeans WeightedMeansOf(const Evidence& evidence) {
  const double per_unit = 1 / evidence.moments.unit;
  WeightedMeans sums{evidence.moments.golden_mean};
  double weights = 0;
  for (const Probe& element : evidence.sample) {
    if (!std::isfinite(element.Error())) continue;
    const double weight = WeightOf(element, evidence);
    const double golden = element.golden * per_unit - sums.centre;
    weights += weight;
    sums.golden += weight * golden;
    sums.tested += weight * element.tested * per_unit;
    sums.golden_square += weight * golden * golden;
    sums.product += weight * golden * element.tested * per_unit;
  }
  return {sums.centre, sums.golden / weights, sums.tested / weights, sums.golden_square / weights,
          sums.product / weights};
}

}  // namespace

void TryLinearChanges(const Evidence& evidence, Contest& contest) {
  const Moments& moments = evidence.moments;
  if (evidence.location.wrong < 2 || evidence.location.filling == Filling::kScattered) return;
  contest.Enter({Symptom::kNegated, "every sign is flipped", [](const Probe& element) { return -element.golden; }});
  // Values that hardly vary beside their rounding need not correlate.
  const double spread = moments.unit * std::sqrt(moments.golden_variance);
  const double tested_spread = moments.unit * std::sqrt(moments.TestedVariance());
  const bool varies = tested_spread > 4 * evidence.rounding.At(moments.TestedRms());
  if (contest.IsSettled() || (varies && std::abs(moments.Correlation()) < 0.9)) return;
  const WeightedMeans means = WeightedMeansOf(evidence);
  const auto enter = [&](Symptom symptom, std::string words, double slope, double intercept, int64_t fitted) {
    const auto predict = [=](const Probe& element) { return slope * element.golden + intercept; };
    contest.Enter({symptom, std::move(words), predict, evidence.location.wrong < 4 && fitted == 1 ? 0 : fitted, false,
                   std::abs(slope) * spread});
  };
  const double factor = means.Factor();
  const double offset = means.Intercept(1) * moments.unit;
  const double slope = means.Slope();
  const double intercept = means.Intercept(slope) * moments.unit;
  if (tested_spread > 0 && factor != 0) enter(Symptom::kScaled, "scaled by " + FactorText(factor), factor, 0, 1);
  if (contest.IsSettled() || tested_spread == 0) return;
  enter(Symptom::kOffset, fmt::format("a constant offset of {:+.4g}", offset), 1, offset, 1);
  // Any two values lie on a line.
  const auto [low, high] = std::ranges::minmax(evidence.probes, {}, &Probe::golden);
  const auto between = [least = low.golden, most = high.golden](const Probe& probe) {
    return probe.golden > least && probe.golden < most;
  };
  if (contest.IsSettled() || !varies || std::ranges::none_of(evidence.probes, between)) return;
  enter(Symptom::kAffine, fmt::format("{} times the golden, {:+.4g}", FactorText(slope), intercept), slope, intercept,
        2);
}

}  // namespace dumpdiff
