#include "compare/symptoms/evidence.h"

namespace dumpdiff {
namespace {

constexpr int64_t kLookedAtWhole = 4096;
constexpr int64_t kLeastWrongInSample = 64;
constexpr int64_t kMostProbes = 32;

// Most of a softmax is far below its mean, and more so the more it is peaked.
double TypicalSize(double abs_mean, double rms) { return rms > 0 ? abs_mean * std::pow(abs_mean / rms, 2) : 0; }

Moments MomentsOf(std::span<const Probe> sample) {
  Moments moments{.count = static_cast<double>(sample.size())};
  if (sample.empty()) return moments;
  double largest = 0;
  double golden_sum = 0;
  double error_sum = 0;
  double abs_sum = 0;
  const double per_count = 1 / moments.count;
  for (const Probe& element : sample) {
    largest = std::max(largest, std::max(std::abs(element.golden), std::abs(element.tested)));
    golden_sum += element.golden * per_count;
    error_sum += element.Error() * per_count;
    abs_sum += std::abs(element.tested) * per_count;
  }
  if (largest > 1e-300) moments.unit = largest;
  const double per_unit = 1 / moments.unit;
  double golden_squares = 0;
  double error_squares = 0;
  double products = 0;
  for (const Probe& element : sample) {
    const double golden = (element.golden - golden_sum) * per_unit;
    const double error = (element.Error() - error_sum) * per_unit;
    golden_squares += golden * golden;
    error_squares += error * error;
    products += golden * error;
  }
  return {moments.unit,
          moments.count,
          golden_sum * per_unit,
          error_sum * per_unit,
          golden_squares * per_count,
          error_squares * per_count,
          products * per_count,
          abs_sum * per_unit};
}

// In smooth data, a fault that picks its elements by their values makes clumps too. Then no right element has a value
// like theirs, and an idea must explain that as well.
bool ArePickedByValue(const WrongMask& mask, const Evidence& evidence) {
  std::vector<Probe> wrong = ProbesAt(evidence.golden, evidence.tested, mask.Spread(kMostProbes));
  std::erase_if(wrong, [](const Probe& probe) { return std::isnan(probe.golden); });
  if (wrong.empty()) return false;
  const auto is_like_wrong = [&](const Probe& element) {
    return std::ranges::any_of(wrong, [&](const Probe& probe) {
      return element.golden != 0 && std::abs(element.golden - probe.golden) <= std::abs(probe.golden) / 16;
    });
  };
  int64_t alike = 0;
  int64_t right = 0;
  for (const Probe& element : SampleOf(evidence.golden, evidence.tested, evidence.location.region, 256)) {
    if (!is_like_wrong(element)) continue;
    ++alike;
    right += mask[element.index] ? 0 : 1;
  }
  return alike > 8 && 8 * right < alike;
}

void DrawSample(const WrongMask& mask, Evidence& evidence) {
  Location& location = evidence.location;
  if (location.filling == Filling::kClumps && ArePickedByValue(mask, evidence)) location.filling = Filling::kEven;
  const bool only_wrong = location.filling == Filling::kClumps;
  const int64_t volume = only_wrong ? mask.Count() : VolumeOf(location.region);
  const int64_t most = volume <= kLookedAtWhole ? volume : std::clamp<int64_t>(volume / 64, 1024, 65536);
  std::vector<Probe>& sample = evidence.sample;
  // Clumps are sampled in short runs, so that rows have several elements each.
  std::vector<int64_t> clumped;
  for (const int64_t first : only_wrong ? mask.Spread(most == volume ? most : most / 8) : std::vector<int64_t>()) {
    for (int64_t index = first, run = 0; run < 8 && index >= 0; index = mask.Next(index + 1), ++run) {
      if (clumped.empty() || index > clumped.back()) clumped.push_back(index);
    }
  }
  sample = only_wrong ? ProbesAt(evidence.golden, evidence.tested, clumped)
                      : SampleOf(evidence.golden, evidence.tested, location.region, most);
  evidence.sampled = std::ssize(sample) < volume;
  int64_t wrong = 0;
  for (Probe& element : sample) wrong += (element.wrong = mask[element.index]) ? 1 : 0;
  evidence.even = sample.size();
  if (evidence.statistics.nonfinite > 0) {
    const auto is_finite = [](const Probe& element) { return std::isfinite(element.Error()); };
    std::erase_if(sample, [&](const Probe& element) { return !element.wrong && !is_finite(element); });
    evidence.even = std::stable_partition(sample.begin(), sample.end(), is_finite) - sample.begin();
  }
  if (wrong > 0 && (wrong >= kLeastWrongInSample || !evidence.sampled)) return;
  for (Probe element : ProbesAt(evidence.golden, evidence.tested, mask.Spread(kLeastWrongInSample))) {
    element.wrong = true;
    sample.push_back(element);
  }
}

std::vector<Probe> ProbesIn(const WrongMask& mask, const Evidence& evidence) {
  std::vector<int64_t> indices = mask.Spread(kMostProbes);
  const auto is_stray = [&](int64_t index) {
    return !Holds(evidence.location.region, CoordinatesOf(index, evidence.golden.shape));
  };
  if (evidence.location.outside > 0) std::erase_if(indices, is_stray);
  std::vector<Probe> probes = ProbesAt(evidence.golden, evidence.tested, indices);
  for (Probe& probe : probes) probe.wrong = true;
  return probes;
}

void SetSlack(Evidence& evidence) {
  constexpr double kLeastSlack = 2e-3;  // a wide type may hold values that went through a narrow one
  const Moments& moments = evidence.moments;
  const ErrorScale& scale = evidence.scale;
  const double typical = evidence.typical = TypicalSize(moments.tested_abs_mean * moments.unit, moments.TestedRms());
  if (!IsFloat(scale.CoarserType())) {
    evidence.rounding = evidence.slack = {0, evidence.statistics.max_abs >= 8 ? 1.5 : 0.5};
    return;
  }
  evidence.rounding = {2 * scale.Epsilon(), scale.Epsilon() * typical + 2 * scale.LeastStep()};
  const double share =
      std::max(2 * scale.Epsilon(), std::min(std::max(4 * scale.Epsilon(), kLeastSlack), evidence.ErrorShare() / 4));
  evidence.slack = {share, share * typical + 2 * scale.LeastStep()};
}

}  // namespace

double Moments::Correlation() const {
  const double product = golden_variance * TestedVariance();
  return product > 0 ? (golden_variance + covariance) / std::sqrt(product) : 0;
}

double Evidence::ErrorShare() const {
  const double usual = TypicalSize(statistics.golden.AbsMean().value_or(0), scale.GoldenRms());
  const double size = std::max(moments.GoldenRms(), usual);
  return size > 0 ? moments.ErrorRms() / size : HUGE_VAL;
}

Evidence GatherEvidence(const TensorView& golden, const TensorView& tested, const Statistics& statistics,
                        const ErrorScale& scale, const WrongMask& mask) {
  Evidence evidence{golden, tested, statistics, scale, Locate(mask, golden.shape)};
  DrawSample(mask, evidence);
  evidence.probes = ProbesIn(mask, evidence);
  evidence.moments = MomentsOf(evidence.Even());
  SetSlack(evidence);
  return evidence;
}

double SurpriseOfAMatch(const Evidence& evidence) {
  constexpr int64_t kDrawn = 64;
  const int64_t count = evidence.golden.Count();
  const int64_t drawn = std::min(count, kDrawn);
  const ElementReader golden_at(evidence.golden);
  std::array<double, kDrawn> values{};
  for (int64_t i = 0; i < drawn; ++i)
    values[i] = golden_at(drawn == count ? i : static_cast<int64_t>(Jitter(i) * static_cast<double>(count)));
  double surprise = 0;
  for (const Probe& probe : evidence.probes) {
    const auto matches = std::count_if(values.begin(), values.begin() + drawn,
                                       [&](double value) { return evidence.Accounts(value, probe); });
    surprise -= std::log(static_cast<double>(matches + 1) / static_cast<double>(drawn + 1));
  }
  return surprise / static_cast<double>(evidence.probes.size());
}

}  // namespace dumpdiff
