// Copies and permutations that follow no simple rule. A run of wrong elements is recognised in the golden by its
// values, and a permutation by leaving every sum of them as it was.
#include <fmt/core.h>

#include "compare/symptoms/misplacement.h"
#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

// The source whose neighbours are the anchor's neighbours too, on one side along one of the last two axes.
int64_t SourceWithSameNeighbours(const Sighted& sighted, Misplacements& search) {
  constexpr int64_t kLongestRun = 32;
  const Evidence& evidence = search.evidence;
  const int64_t count = evidence.golden.Count();
  const double needed = (std::log(static_cast<double>(sighted.sources.size() + 1)) + 12) / search.SurpriseOfAMatch();
  if (!(needed < kLongestRun)) return kNoSource;
  const ElementReader tested_at(evidence.tested);
  const int64_t row = evidence.golden.shape.back();
  for (const int64_t step : {int64_t{1}, int64_t{-1}, row, -row}) {
    const auto length = static_cast<int64_t>(needed) + 1;
    const auto has_room = [&](int64_t index) { return index + length * step >= 0 && index + length * step < count; };
    if (!has_room(sighted.anchor.index)) continue;
    std::vector<double> run;
    for (int64_t i = 1; i <= length; ++i) run.push_back(tested_at(sighted.anchor.index + i * step));
    // Zeros and other tiny values match too easily.
    if (3 * std::ranges::count_if(run, [&](double value) { return std::abs(value) > 2 * evidence.slack.base; }) <
        length)
      continue;
    for (const int64_t source : sighted.sources) {
      int64_t same = 0;
      while (has_room(source) && same < length &&
             evidence.Accounts(search.golden_at(source + (same + 1) * step), {0, run[same], run[same]}))
        ++same;
      if (same == length) return source;
    }
  }
  return kNoSource;
}

// Sums of waves over the values are the same in any order, and unlike moments they are kept by no normalisation or
// rotation. The ratio of their differences to what unrelated values would give is returned.
double DifferenceOfValues(const Evidence& evidence) {
  constexpr std::array kWaves = {0.31, 0.47, 0.71, 1.07, 1.61, 2.41};  // periods in one standard deviation
  const double spread = evidence.moments.unit * std::sqrt(evidence.moments.golden_variance);
  const Patch bounds = BoundsOf(evidence.location.region);
  const TensorView golden = ViewOf(evidence.golden, bounds);
  const TensorView tested = ViewOf(evidence.tested, bounds);
  std::array<double, kWaves.size()> differences{};
  std::array<double, kWaves.size()> variances{};
  const std::array<FlatRange, 1> everything = {{{0, golden.Count()}}};
  WalkAlignedValues(golden, tested, everything, [&](const ValueBlock& block) {
    for (size_t i = 0; i < block.golden.size(); ++i) {
      if (block.golden[i] == block.tested[i] ||
          !(std::abs(block.golden[i]) + std::abs(block.tested[i]) < 1e15 * spread))
        continue;
      for (size_t wave = 0; wave < kWaves.size(); ++wave) {
        const auto height = [per_value = kWaves[wave] / spread](double value) {
          const double phase = value * per_value + 0.2;
          return std::abs(std::abs(phase - static_cast<double>(static_cast<int64_t>(phase))) - 0.5);
        };
        const double difference = height(block.tested[i]) - height(block.golden[i]);
        differences[wave] += difference;
        variances[wave] += difference * difference;
      }
    }
    return true;
  });
  double ratio = 0;
  for (size_t wave = 0; wave < kWaves.size(); ++wave) ratio += differences[wave] * differences[wave] / variances[wave];
  return std::sqrt(ratio / kWaves.size());
}

bool KeepsTheSums(const Evidence& evidence) {
  const Totals& totals = evidence.statistics;
  const Wide by_chance = std::sqrt(totals.squared_error_sum);
  const Wide by_rounding =
      4 * evidence.scale.Epsilon() * std::sqrt(totals.golden_squares) + 1e-6 * totals.golden.abs_sum;
  // A factor that was rounded moves every value the same way.
  const auto is_kept = [&](Wide golden, Wide tested) {
    return std::abs(tested - golden) <= by_chance / 8 + by_rounding + evidence.scale.Epsilon() / 2 * std::abs(golden);
  };
  return is_kept(totals.golden.sum, totals.tested.sum) && is_kept(totals.golden.abs_sum, totals.tested.abs_sum);
}

std::string ExampleWords(int64_t index, int64_t source, const Shape& shape) {
  return fmt::format(": {} and its neighbours are those of {}", ShapeText(CoordinatesOf(index, shape)),
                     ShapeText(CoordinatesOf(source, shape)));
}

bool HasManyValues(const Evidence& evidence) {
  std::vector<double> values;
  for (const Probe& probe : evidence.probes) values.push_back(std::isnan(probe.golden) ? 0 : probe.golden);
  std::sort(values.begin(), values.end());
  return std::unique(values.begin(), values.end()) - values.begin() >= 4;
}

}  // namespace

bool TryFreeMoves(Misplacements& search, std::span<const Sighted> sightings) {
  constexpr size_t kRunsSought = 10;
  const Evidence& evidence = search.evidence;
  const auto is_unsighted = [](const Sighted& sighted) { return sighted.sources.empty(); };
  if (sightings.empty() || std::ranges::any_of(sightings, is_unsighted) || !HasManyValues(evidence)) return false;
  std::string example;
  for (const Sighted& sighted : sightings) {
    const int64_t source = example.empty() ? SourceWithSameNeighbours(sighted, search) : kNoSource;
    if (source != kNoSource) example = ExampleWords(sighted.anchor.index, source, evidence.golden.shape);
  }
  const auto holds = [](const Probe& element) { return element.tested; };
  if (KeepsTheSums(evidence) && DifferenceOfValues(evidence) < (example.empty() ? 0.1 : 0.3))
    return search.Rivals().Enter({Symptom::kPermuted, "the golden's own values in other places" + example, holds});
  if (example.empty()) return false;
  const ElementReader tested_at(evidence.tested);
  size_t copies = 0;
  const std::vector<Sighted> more = SearchGolden(search, search.Anchors(kRunsSought));
  for (const Sighted& sighted : more) {
    const int64_t source = SourceWithSameNeighbours(sighted, search);
    copies += source != kNoSource && evidence.Accounts(tested_at(source), sighted.anchor) ? 1 : 0;
  }
  return 10 * copies >= 9 * kRunsSought &&
         search.Rivals().Enter({Symptom::kRepeated, "copies of other parts of the golden" + example, holds});
}

}  // namespace dumpdiff
