#include "compare/symptoms/patternless.h"

#include <fmt/core.h>

#include "compare/value_walk.h"

namespace dumpdiff {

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

bool IsWithinNoisePeaks(const Evidence& evidence) {
  const ErrorScale& scale = evidence.scale;
  const double rms = std::max(scale.GoldenRms(), evidence.moments.GoldenRms());
  return scale.CoarserType() != ElementType::kBool && evidence.statistics.UnsharedNonFinite() == 0 &&
         evidence.statistics.max_abs <= scale.NoisePeak(scale.GoldenExtreme(), rms) &&
         std::ranges::all_of(evidence.sample, [&](const Probe& element) {
           return std::abs(element.Error()) <= scale.NoisePeak(std::abs(element.golden), rms);
         });
}

std::optional<Diagnosis> AsSparse(const Evidence& evidence) {
  const int64_t wrong = evidence.location.wrong;
  const int64_t total = evidence.statistics.total;
  const bool few = wrong <= std::max<int64_t>(total / 20, total > 2 ? 1 : 0);
  if (evidence.location.filling != Filling::kScattered || !few) return std::nullopt;
  if (IsFloat(evidence.scale.CoarserType()) && IsWithinNoisePeaks(evidence)) return std::nullopt;
  // They must not be the tail of an error that is everywhere.
  const auto largest = static_cast<double>(evidence.statistics.max_abs);
  double others = 0;
  double other_squares = 0;
  for (const Probe& element : evidence.Even()) {
    const bool is_noise = std::abs(element.Error()) <= evidence.scale.NoisePeak(std::abs(element.golden), 0) / 4;
    others += element.wrong ? 0 : 1;
    other_squares += element.wrong || is_noise ? 0 : std::pow(element.Error() / largest, 2);
  }
  double wrong_squares = 0;
  for (const Probe& probe : evidence.probes) wrong_squares += std::pow(probe.Error() / largest, 2);
  if (16 * other_squares * static_cast<double>(evidence.probes.size()) > wrong_squares * others * 0.1)
    return std::nullopt;
  const auto all = [&](auto test) { return std::ranges::all_of(evidence.probes, test); };
  // Where a few values dwarf the others, an error that is a share of each value shows in those alone.
  const auto is_blurred = [&](const Probe& element) {
    return !element.wrong && std::abs(element.Error()) > evidence.scale.LoudestNoise() * std::abs(element.golden);
  };
  if (2 * static_cast<double>(std::ranges::count_if(evidence.Even(), is_blurred)) > others &&
      all([](const Probe& probe) { return std::abs(probe.Error()) < 0.3 * std::abs(probe.golden); }))
    return std::nullopt;
  const bool zeros = all([](const Probe& probe) { return probe.tested == 0; });
  const bool signs = all([&](const Probe& probe) { return evidence.Accounts(-probe.golden, probe); });
  return Diagnosis{Symptom::kSparse, fmt::format("{} scattered element{} of {} {}", wrong, wrong == 1 ? "" : "s", total,
                                                 zeros   ? (wrong == 1 ? "that is zero" : "that are zero")
                                                 : signs ? "with a flipped sign"
                                                         : fmt::format("off by up to {:.4g}", largest))};
}

Diagnosis AsUnknown(const Evidence& evidence) {
  std::string words =
      fmt::format("no known pattern; {} of {} elements are wrong", evidence.location.wrong, evidence.statistics.total);
  if (evidence.location.filling != Filling::kScattered && evidence.ErrorShare() > 0 && evidence.ErrorShare() < 100)
    words += fmt::format(", with an RMS error of {:.3g}% of the values", 100 * evidence.ErrorShare());
  return {Symptom::kUnknown, words};
}

}  // namespace dumpdiff
