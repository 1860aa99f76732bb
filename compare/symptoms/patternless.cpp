#include "compare/symptoms/patternless.h"

#include <fmt/core.h>

#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

// Errors below this share of the values are what a few dozen roundings of a 16-bit type can add up to.
constexpr double kLoudestNoise = 0.08;

int64_t WrongCount(const Evidence& evidence) {
  return evidence.sampled || evidence.significant == 0 ? std::max(evidence.statistics.warn, evidence.significant)
                                                       : evidence.significant;
}

// The one row or column that holds all the probes, if there is one.
std::optional<std::string> CommonLine(const Evidence& evidence) {
  const Shape& shape = evidence.golden.shape;
  if (shape.size() < 2 || shape.back() == 1 || shape.back() == ElementCount(shape) || evidence.probes.size() < 8)
    return {};
  const int64_t first = evidence.probes.front().index;
  const auto all = [&](auto part) {
    return std::all_of(evidence.probes.begin(), evidence.probes.end(), [&](const Probe& probe) {
      return part(probe.index, shape.back()) == part(first, shape.back());
    });
  };
  if (all(std::divides<>())) return fmt::format("row {}", first / shape.back());
  if (all(std::modulus<>())) return fmt::format("column {}", first % shape.back());
  return std::nullopt;
}

struct NoiseSample {
  std::vector<double> steps;  // of differing elements, in ULP
  int64_t upward = 0;         // the balance of errors that raise the value
  int64_t outward = 0;        // and of those that raise its magnitude
};

NoiseSample SampleNoise(const Evidence& evidence) {
  constexpr size_t kSampled = 512;
  const ElementType type = evidence.scale.CoarserType();
  const int64_t stride = evidence.significant > 0 ? (evidence.significant / kSampled) | 1 : 1;
  NoiseSample sample;
  int64_t differing = 0;
  WalkValues(evidence.golden, evidence.tested, evidence.ranges, [&](const ValueBlock& block) {
    for (size_t i = 0; i < block.golden.size(); ++i) {
      const double error = block.tested[i] - block.golden[i];
      if (error == 0 || !std::isfinite(error) || differing++ % stride != 0) continue;
      sample.steps.push_back(IsFloat(type) ? UlpDistance(type, block.golden[i], block.tested[i]) : std::abs(error));
      sample.upward += error > 0 ? 1 : -1;
      sample.outward += (error > 0) == (block.golden[i] > 0) ? 1 : -1;
    }
    return sample.steps.size() < 2 * kSampled;
  });
  return sample;
}

}  // namespace

std::string ExplainedWords(double share, const Evidence& evidence) {
  return fmt::format("; explains {:g}% of the error{}", std::floor(share * 1000 + 0.01) / 10,
                     evidence.sampled ? " in a sample" : "");
}

Diagnosis DescribeNonFinite(const TensorView& golden, const TensorView& tested, const Statistics& statistics) {
  Probe first{};
  WalkValues(golden, tested, statistics.offending_ranges, [&](const ValueBlock& block) {
    for (size_t i = 0; i < block.golden.size(); ++i) {
      if (std::isfinite(block.tested[i] - block.golden[i]) || SameValue(block.golden[i], block.tested[i])) continue;
      first = {block.first + static_cast<int64_t>(i), block.golden[i], block.tested[i]};
      return false;
    }
    return true;
  });
  const auto text = [](double value) { return std::isnan(value) ? "NaN" : fmt::format("{:.6g}", value); };
  const bool in_tested = !std::isfinite(first.tested);
  return {Symptom::kNonFinite,
          fmt::format("the {} has {} at {}, where the {} has {}; {} such element{} in all",
                      in_tested ? "tested tensor" : "golden", text(in_tested ? first.tested : first.golden),
                      ShapeText(CoordinatesOf(first.index, golden.shape)), in_tested ? "golden" : "tested tensor",
                      text(in_tested ? first.golden : first.tested), statistics.UnsharedNonFinite(),
                      statistics.UnsharedNonFinite() == 1 ? "" : "s")};
}

std::optional<Diagnosis> AsSparse(const Evidence& evidence) {
  constexpr int64_t kAlwaysScattered = 4;
  const int64_t wrong = WrongCount(evidence);
  const int64_t total = evidence.statistics.total;
  const bool rounding_only = evidence.significant == 0 && IsFloat(evidence.scale.CoarserType());
  const double share = evidence.beyond_rounding > 0 ? evidence.in_significant / evidence.beyond_rounding : 1;
  if (rounding_only || wrong == 0 || wrong > std::max<int64_t>(total / 20, total > 2 ? 1 : 0) || share < 0.8) return {};
  if (wrong > kAlwaysScattered && (2 * evidence.significant_runs < evidence.significant || CommonLine(evidence)))
    return {};
  const auto flipped = [&](const Probe& probe) {
    return std::abs(probe.tested + probe.golden) <= evidence.scale.Rounding(probe.golden, probe.tested);
  };
  const bool signs = !evidence.probes.empty() && std::all_of(evidence.probes.begin(), evidence.probes.end(), flipped);
  return Diagnosis{Symptom::kSparse,
                   fmt::format("{} scattered element{} of {} {}{}", wrong, wrong == 1 ? "" : "s", total,
                               signs ? "with a flipped sign" : fmt::format("off by up to {:.4g}", evidence.unit),
                               ExplainedWords(share, evidence))};
}

std::optional<Diagnosis> AsNoise(const Evidence& evidence) {
  const Totals& totals = evidence.statistics;
  const ElementType type = evidence.scale.CoarserType();
  const double share = totals.Rmse().value_or(0) / evidence.scale.GoldenRms();
  const Wide largest = std::max(-totals.golden.min, totals.golden.max);
  const double loudest = std::max(kLoudestNoise, 2 * evidence.scale.Epsilon());
  const bool small = share <= loudest && totals.max_abs <= (IsFloat(type) ? 2 * loudest * largest : 1);
  if (type == ElementType::kBool || (evidence.significant > 0 && !small)) return std::nullopt;
  NoiseSample sample = SampleNoise(evidence);
  const int64_t count = std::ssize(sample.steps);
  if (count == 0) return std::nullopt;
  // Beyond a step or two, rounding touches most elements and has no favourite direction.
  const auto lopsided = [&](int64_t balance) { return count >= 16 && 2 * std::abs(balance) > count; };
  const bool confined = evidence.significant > 8 && 10 * evidence.significant < evidence.pairs &&
                        (2 * evidence.significant_runs < evidence.significant || CommonLine(evidence));
  if (evidence.significant > 0 && (lopsided(sample.upward) || lopsided(sample.outward) || confined))
    return std::nullopt;
  std::nth_element(sample.steps.begin(), sample.steps.begin() + count / 2, sample.steps.end());
  return Diagnosis{Symptom::kNoise,
                   fmt::format("rounding noise of about {:.0f} ULP of {}; the RMS error is {:.2g}% of the values",
                               std::max(sample.steps[count / 2], 1.0), NameOf(type), 100 * share)};
}

Diagnosis AsUnknown(const Evidence& evidence) {
  const std::optional<std::string> line = CommonLine(evidence);
  return {Symptom::kUnknown, fmt::format("no known pattern; {} of {} elements are wrong{}", WrongCount(evidence),
                                         evidence.statistics.total, line ? ", in " + *line : "")};
}

}  // namespace dumpdiff
