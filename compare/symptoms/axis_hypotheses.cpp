// Ideas with a factor or an offset of its own for each row, column or channel.
#include <fmt/core.h>

#include <unordered_map>

#include "compare/symptoms/hypothesis.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostAxesGrouped = 8;
constexpr double kNearlyEqual = 0.15;

// Elements are in one line if they agree in the axes from `first` to `last`.
struct Grouping {
  size_t first;
  size_t last;
  int64_t stride;
  int64_t lines;

  int64_t LineOf(int64_t index) const { return (stride == 1 ? index : index / stride) % lines; }
};

// Single axes come first, since they have the fewest parameters; then rows of all batches, and trailing axes together.
std::vector<Grouping> GroupingsOf(const Shape& shape) {
  std::vector<Grouping> groupings;
  if (shape.size() > kMostAxesGrouped) return groupings;
  const Shape strides = RowMajorStrides(shape);
  for (size_t span = 0; span + 1 < shape.size(); ++span) {
    for (size_t first = 0, last = span; last < shape.size(); ++first, ++last) {
      const int64_t lines = strides[first] * shape[first] / strides[last];
      const bool usual = span == 0 || first <= 1 || last + 1 == shape.size();
      if (usual && shape[first] > 1 && shape[last] > 1 && 4 * lines <= ElementCount(shape))
        groupings.push_back({first, last, strides[last], lines});
    }
  }
  return groupings;
}

std::string LineWords(const Grouping& grouping, size_t rank) {
  if (grouping.last + 2 == rank && grouping.first == 0) return "row";
  if (grouping.first + 1 == rank) return "column";
  if (grouping.first == grouping.last)
    return fmt::format("index of axis {}{}", grouping.first, grouping.first + 2 == rank ? " (the rows)" : "");
  return fmt::format("index of axes {} to {}", grouping.first, grouping.last);
}

// The weighted sums of one line, in the evidence's unit.
struct LineSums {
  double weights = 0;
  double errors = 0;
  double golden_squares = 0;
  double products = 0;  // of golden and error
  double error_squares = 0;
  int64_t wrong = 0;

  void Add(const Probe& element, const Evidence& evidence) {
    if (!std::isfinite(element.Error())) return;
    const double weight = WeightOf(element, evidence);
    const double golden = element.golden / evidence.moments.unit;
    const double error = element.Error() / evidence.moments.unit;
    weights += weight;
    errors += weight * error;
    golden_squares += weight * golden * golden;
    products += weight * golden * error;
    error_squares += weight * error * error;
    wrong += element.wrong ? 1 : 0;
  }
  double Factor() const { return golden_squares > 0 ? 1 + products / golden_squares : 1; }
  double Offset() const { return weights > 0 ? errors / weights : 0; }
  double ExplainedByFactor() const { return (Factor() - 1) * products; }
  double ExplainedByOffset() const { return Offset() * errors; }
};

using Lines = std::unordered_map<int64_t, LineSums>;

Lines SumLines(const Grouping& grouping, const Evidence& evidence) {
  Lines lines;
  for (const Probe& element : evidence.sample) lines[grouping.LineOf(element.index)].Add(element, evidence);
  return lines;
}

// A few elements in the line of a loud probe refute most ideas at a small cost.
LineSums SumLineOf(const Probe& anchor, const Grouping& grouping, const Evidence& evidence) {
  constexpr int kEnough = 12;
  const int64_t line = grouping.LineOf(anchor.index);
  LineSums sums;
  int members = 0;
  for (auto element = evidence.Even().begin(); element != evidence.Even().end() && members < kEnough; ++element) {
    if (grouping.LineOf(element->index) != line) continue;
    sums.Add(*element, evidence);
    ++members;
  }
  return sums;
}

// The range of sorted parameters without the few lines at its ends that a region takes in at its edge, or as strays.
std::pair<double, double> BulkOf(std::span<const std::pair<double, int64_t>> fits) {
  int64_t wrong = 0;
  for (const auto& [parameter, count] : fits) wrong += count;
  const auto past_strays = [wrong](auto fit) {
    for (int64_t passed = fit->second; 32 * passed <= wrong; passed += fit->second) ++fit;
    return fit->first;
  };
  return {past_strays(fits.begin()), past_strays(fits.rbegin())};
}

void TryLines(const Grouping& grouping, const Lines& lines, bool by_factor, const Evidence& evidence,
              Contest& contest) {
  const double unit = evidence.moments.unit;
  const auto parameter = [&](const LineSums& sums) { return by_factor ? sums.Factor() : sums.Offset() * unit; };
  std::vector<std::pair<double, int64_t>> fits;
  for (const auto& [line, sums] : lines) {
    if (sums.wrong > 0) fits.emplace_back(parameter(sums), sums.wrong);
  }
  std::ranges::sort(fits);
  if (fits.size() < 2 || fits.front().first == fits.back().first) return;
  const auto predict = [&](const Probe& element) {
    const auto line = lines.find(grouping.LineOf(element.index));
    if (line == lines.end()) return element.tested;  // a probe whose line was not sampled
    const double value = parameter(line->second);
    return by_factor ? element.golden * value : element.golden + value;
  };
  const double spread = by_factor ? evidence.moments.TestedVariance() : evidence.moments.golden_variance;
  const std::string lines_words = LineWords(grouping, evidence.golden.shape.size());
  Hypothesis idea{by_factor ? Symptom::kScaledByAxis : Symptom::kOffsetByAxis,
                  fmt::format("{} for each {}, from {:.4g} to {:.4g}", by_factor ? "a factor" : "an offset",
                              lines_words, fits.front().first, fits.back().first),
                  predict,
                  std::ssize(fits),
                  false,
                  unit * std::sqrt(spread)};
  // Parameters that hardly differ beside their effect have one cause.
  const auto [low, high] = BulkOf(fits);
  const double middle = (low + high) / 2;
  if (high - low < kNearlyEqual * std::abs(by_factor ? middle - 1 : middle) &&
      high - low < kNearlyEqual * std::abs(middle)) {
    idea.symptom = by_factor ? Symptom::kScaled : Symptom::kOffset;
    idea.words = fmt::format("{} about {:.3g}, with {}", by_factor ? "scaled by" : "an offset of", middle, idea.words);
  }
  contest.Enter(idea);
}

}  // namespace

void TryChangesByAxis(const Evidence& evidence, Contest& contest) {
  constexpr double kPromising = 0.8;
  if (evidence.location.wrong < 8 || evidence.location.filling == Filling::kScattered) return;
  const Probe& loudest = *std::ranges::max_element(evidence.probes, {}, [](const Probe& probe) {
    return std::isfinite(probe.Error()) ? std::abs(probe.Error()) : 0;
  });
  for (const Grouping& grouping : GroupingsOf(evidence.golden.shape)) {
    if (contest.IsSettled()) return;
    const LineSums line = SumLineOf(loudest, grouping, evidence);
    const bool by_factor = line.ExplainedByFactor() >= kPromising * line.error_squares;
    const bool by_offset = line.ExplainedByOffset() >= kPromising * line.error_squares;
    if (!by_factor && !by_offset) continue;
    const Lines lines = SumLines(grouping, evidence);
    if (by_factor) TryLines(grouping, lines, true, evidence, contest);
    if (by_offset) TryLines(grouping, lines, false, evidence, contest);
  }
}

double ShareExplainedByAxes(const Evidence& evidence) {
  const auto erring = std::ranges::count_if(evidence.sample, [](const Probe& element) { return element.Error() != 0; });
  double most = 0;
  for (const Grouping& grouping : GroupingsOf(evidence.golden.shape)) {
    double all = 0;
    double by_factor = 0;
    double by_offset = 0;
    double fitted = 0;
    for (const auto& [line, sums] : SumLines(grouping, evidence)) {
      all += sums.error_squares;
      by_factor += sums.ExplainedByFactor();
      by_offset += sums.ExplainedByOffset();
      fitted += sums.error_squares > 0 ? 1 : 0;
    }
    const double by_chance = 2 * fitted / static_cast<double>(erring);
    if (all > 0) most = std::max(most, std::max(by_factor, by_offset) / all - by_chance);
  }
  return most;
}

}  // namespace dumpdiff
