// Errors that look random are told apart by their size and by what they correlate with.
//
// If the kernel left out a term x, then golden = tested + x: the error -x is part of the golden, and the covariance of
// the two is minus the error's variance. If it added one, the covariance is zero. Rounding is like an added term, and
// differs from one only in size.
#include <fmt/core.h>

#include "compare/symptoms/hypothesis.h"
#include "compare/symptoms/patternless.h"

namespace dumpdiff {
namespace {

constexpr double kLeastElements = 48;
constexpr double kLoudestLowPrecision = 0.03;
constexpr double kLoudestRelativeNoise = 0.1;

// Sums over the sample that the moments lack, of values about their means.
struct Texture {
  double golden_error_spread = 0;  // the standard deviations of the products whose means are the covariances
  double tested_error_spread = 0;
  double golden_tested_spread = 0;
  double curvature = 0;          // the share of the error off the best line that the golden's value predicts
  double absolute_evenness = 0;  // mean over RMS of the errors' sizes: 0.8 for normal noise, less if few are large
  double relative_evenness = 0;  // the same for errors as shares of their elements
  double relative_rms = 0;
  double exact_share = 0;  // of the elements that are not zero, those with next to no error
};

Texture TextureOf(const Evidence& evidence) {
  constexpr int kBins = 8;
  const Moments& moments = evidence.moments;
  const double per_unit = 1 / moments.unit;
  const double slope = moments.golden_variance > 0 ? moments.covariance / moments.golden_variance : 0;
  const double bins_per_value = moments.golden_variance > 0 ? 2 / std::sqrt(moments.golden_variance) : 0;
  const double floor = evidence.typical * per_unit / 16;
  const double spared = std::min(evidence.ErrorShare(), 1.0) / 16;
  std::array<double, kBins> bin_sums{};
  std::array<double, kBins> bin_squares{};
  std::array<double, kBins> bin_counts{};
  Texture sums;
  double residual_squares = 0;
  double sizes = 0;
  double counted = 0;
  for (const Probe& element : evidence.Even()) {
    const double golden = element.golden * per_unit - moments.golden_mean;
    const double error = element.Error() * per_unit - moments.error_mean;
    const double tested = golden + error;
    sums.golden_error_spread += golden * golden * error * error;
    sums.tested_error_spread += tested * tested * error * error;
    sums.golden_tested_spread += golden * golden * tested * tested;
    const auto bin = static_cast<size_t>(std::clamp(golden * bins_per_value + kBins / 2.0, 0.0, kBins - 1.0));
    const double residual = error - slope * golden;
    bin_sums[bin] += residual;
    bin_counts[bin] += 1;
    bin_squares[bin] += residual * residual;
    const double size = std::abs(element.Error()) * per_unit;
    const double relative = size / (std::abs(element.golden) * per_unit + floor + 1e-300);
    const bool counts = element.golden != 0 || element.tested != 0;
    sizes += size;
    sums.relative_evenness += relative;
    sums.relative_rms += relative * relative;
    counted += counts ? 1 : 0;
    sums.exact_share += counts && relative < spared ? 1 : 0;
  }
  for (int bin = 0; bin < kBins; ++bin) {
    const double beyond_chance = bin_sums[bin] * bin_sums[bin] - 2 * bin_squares[bin];
    sums.curvature += bin_counts[bin] > 0 ? beyond_chance / bin_counts[bin] : 0;
    residual_squares += bin_squares[bin];
  }
  const double relative_rms = std::sqrt(sums.relative_rms / counted);
  return {std::sqrt(sums.golden_error_spread / moments.count),
          std::sqrt(sums.tested_error_spread / moments.count),
          std::sqrt(sums.golden_tested_spread / moments.count),
          residual_squares > 0 ? sums.curvature / residual_squares : 1,
          sizes * moments.unit / std::sqrt(counted * moments.count) / moments.ErrorRms(),
          sums.relative_evenness / counted / relative_rms,
          relative_rms,
          sums.exact_share / counted};
}

// The first pass summed every element, which is better than any sample if the errors are large enough for its float
// lanes. Errors outside the region add next to nothing.
Moments BestMoments(const Evidence& evidence) {
  const Totals& totals = evidence.statistics;
  Moments moments = evidence.moments;
  if (!evidence.sampled || totals.nonfinite > 0 || totals.squared_error_sum < 1e-4 * totals.golden_squares ||
      evidence.location.filling != Filling::kEven || VolumeOf(evidence.location.region) < totals.total) {
    return moments;
  }
  const Wide count = totals.total;
  const Wide squared_unit = Wide{moments.unit} * moments.unit;
  const Wide golden_mean = totals.golden.sum / count;
  const Wide error_mean = totals.tested.sum / count - golden_mean;
  const auto central = [&](Wide sum, Wide a, Wide b) {
    return static_cast<double>((sum / count - a * b) / squared_unit);
  };
  moments.count = static_cast<double>(count);
  moments.golden_variance = central(totals.golden_squares, golden_mean, golden_mean);
  moments.error_variance = central(totals.squared_error_sum, error_mean, error_mean);
  moments.covariance = central(totals.dot - totals.golden_squares, golden_mean, error_mean);
  return moments;
}

// The share of the errors that lean one way, beyond chance.
double BiasOf(const Evidence& evidence) {
  double upward = 0;
  double outward = 0;
  double differing = 0;
  for (const Probe& element : evidence.Even()) {
    if (element.Error() == 0) continue;
    ++differing;
    upward += element.Error() > 0 ? 1 : -1;
    outward += (element.Error() > 0) == (element.golden > 0) ? 1 : -1;
  }
  return differing == 0 ? 0 : (std::max(std::abs(upward), std::abs(outward)) - 3 * std::sqrt(differing)) / differing;
}

std::optional<Diagnosis> AsNoise(const Evidence& evidence) {
  constexpr double kLoudestForIntegers = 0.08;
  const ErrorScale& scale = evidence.scale;
  const Totals& totals = evidence.statistics;
  const ElementType type = scale.CoarserType();
  const double rmse = totals.Rmse().value_or(0);
  const double loudest = IsFloat(type) ? scale.LoudestNoise() * scale.GoldenRms() + scale.LeastStep()
                                       : kLoudestForIntegers * scale.GoldenRms();
  if (rmse > loudest || !IsWithinNoisePeaks(evidence)) return std::nullopt;
  const bool confined = evidence.location.filling != Filling::kScattered && evidence.location.wrong > 8 &&
                        2 * VolumeOf(evidence.location.region) < totals.total - totals.both_zero;
  if (confined || BiasOf(evidence) > 0.3 || ShareExplainedByAxes(evidence) > 0.3) return std::nullopt;
  std::vector<double> steps;
  for (const Probe& probe : evidence.probes)
    steps.push_back(IsFloat(type) ? UlpDistance(type, probe.golden, probe.tested) : 1);
  std::nth_element(steps.begin(), steps.begin() + std::ssize(steps) / 2, steps.end());
  return Diagnosis{Symptom::kNoise,
                   fmt::format("rounding noise of about {:.0f} ULP of {}; the RMS error is {:.2g}% of the values",
                               std::max(steps[steps.size() / 2], 1.0), NameOf(type),
                               100 * rmse / std::max(scale.GoldenRms(), rmse))};
}

std::optional<Diagnosis> AsLowPrecision(const Evidence& evidence, const Texture& texture) {
  constexpr double kLeastEvenness = 0.5;
  const ErrorScale& scale = evidence.scale;
  const double share = evidence.ErrorShare();
  const bool absolute =
      texture.absolute_evenness > kLeastEvenness && share <= std::max(kLoudestLowPrecision, 12 * scale.Epsilon());
  const bool relative = texture.relative_evenness > kLeastEvenness + 0.15 &&
                        texture.relative_rms <= kLoudestRelativeNoise &&
                        texture.relative_evenness > texture.absolute_evenness;
  if (!IsFloat(scale.CoarserType()) || share < scale.FarBeyondRounding() || share > kLoudestRelativeNoise ||
      (!absolute && !relative))
    return std::nullopt;
  if (BiasOf(evidence) > 0.3 || ShareExplainedByAxes(evidence) > 0.3) return std::nullopt;
  // Rounding to n bits leaves an RMS error of about 0.4 * 2^-n of the values.
  return Diagnosis{
      Symptom::kLowPrecision,
      fmt::format("about {:.0f} bits are right, of the {} that {} has; the RMS error is {:.2g}% of the values",
                  std::log2(0.4 / share), InfoOf(scale.CoarserType()).fraction_bits + 1, NameOf(scale.CoarserType()),
                  100 * share)};
}

Diagnosis Term(Symptom symptom, const Moments& moments) {
  const bool missing = symptom == Symptom::kMissingTerm;
  return {symptom,
          fmt::format("a term is {} whose size is {:.3g}% of the golden's: the error does not correlate with the {}",
                      missing ? "missing" : "added", 100 * std::sqrt(moments.error_variance / moments.golden_variance),
                      missing ? "tested values" : "golden")};
}

}  // namespace

std::optional<Diagnosis> AsRandomError(const Evidence& evidence) {
  if (std::optional<Diagnosis> noise = AsNoise(evidence)) return noise;
  if (evidence.moments.count < kLeastElements || evidence.location.filling == Filling::kScattered) return std::nullopt;
  const Texture texture = TextureOf(evidence);
  // An error that the golden's value predicts is a wrong function, and one that spares many elements is not a term.
  if (!(texture.curvature < 0.2) || !(texture.exact_share < 0.5) ||
      evidence.statistics.max_abs > 1e3 * std::max(evidence.moments.unit, evidence.scale.GoldenExtreme()))
    return std::nullopt;
  const Moments moments = BestMoments(evidence);
  if (!(moments.golden_variance > 1e-12 * moments.golden_mean * moments.golden_mean))
    return AsLowPrecision(evidence, texture);
  // Each covariance in its own standard errors. The spreads are rescaled from the sample's moments to the better ones.
  const Moments& sampled = evidence.moments;
  const double root = std::sqrt(moments.count);
  const auto deviations = [&](double covariance, double variances, double spread, double sampled_variances) {
    return covariance / std::sqrt(variances) * root / std::max(spread / std::sqrt(sampled_variances), 1.0);
  };
  const double with_golden = deviations(moments.covariance, moments.golden_variance * moments.error_variance,
                                        texture.golden_error_spread, sampled.golden_variance * sampled.error_variance);
  const double with_tested =
      deviations(moments.covariance + moments.error_variance, moments.TestedVariance() * moments.error_variance,
                 texture.tested_error_spread, sampled.TestedVariance() * sampled.error_variance);
  const double between =
      deviations(moments.covariance + moments.golden_variance, moments.golden_variance * moments.TestedVariance(),
                 texture.golden_tested_spread, sampled.golden_variance * sampled.TestedVariance());
  const double correlation = moments.Correlation();
  // Rows that resemble each other, as attention's do, correlate more by chance than their number suggests. A faint
  // positive correlation may also be what a wrong formula leaves of the golden; a faint negative one hardly is.
  if ((correlation > -0.2 && correlation < 0.06) || (std::abs(between) < 3 && std::abs(correlation) < 0.25)) {
    return Diagnosis{Symptom::kUnrelated, fmt::format("values that have nothing to do with the golden's: the "
                                                      "correlation is {:.2f}, and the RMS {:.3g} against {:.3g}",
                                                      correlation, sampled.TestedRms(), sampled.GoldenRms())};
  }
  const double in_golden = -moments.covariance / moments.error_variance;  // 1 for a missing term, 0 for an extra one
  const auto is_about = [&](double target, double doubt) {
    return std::abs(in_golden - target) < (std::abs(doubt) < 3 ? 0.3 : 0.05);
  };
  if (correlation <= 0 || (between < 3 && correlation < 0.5)) return std::nullopt;
  if (is_about(1, with_tested) && with_golden < -4) return Term(Symptom::kMissingTerm, moments);
  if (std::optional<Diagnosis> low = AsLowPrecision(evidence, texture)) return low;
  const bool too_large_for_rounding =
      evidence.ErrorShare() > std::max(2 * kLoudestLowPrecision, 16 * evidence.scale.Epsilon());
  if (too_large_for_rounding && is_about(0, with_golden) && with_tested > 4 && ShareExplainedByAxes(evidence) < 0.9)
    return Term(Symptom::kExtraTerm, moments);
  return std::nullopt;
}

}  // namespace dumpdiff
