#include "compare/symptoms/evidence.h"

#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

constexpr int64_t kLookedAtWhole = int64_t{1} << 20;
constexpr int64_t kLookedAtWholeIfMostlyWrong = 4096;
constexpr size_t kMostProbes = 32;
constexpr uint64_t kGoldenRatioStep = 0x9E3779B97F4A7C15;

// A window in each of `windows` equal parts, at places that do not line up with the rows.
std::vector<FlatRange> SpreadWindows(int64_t count, int64_t windows, int64_t length) {
  std::vector<FlatRange> ranges;
  const int64_t part = count / windows;
  for (int64_t window = 0; window < windows; ++window) {
    const auto jitter = static_cast<double>(window * kGoldenRatioStep) * 0x1p-64;
    const int64_t begin = part * window + static_cast<int64_t>(jitter * static_cast<double>(part - length));
    ranges.push_back({begin, begin + length});
  }
  return ranges;
}

// Windows all over the tensor, and the first and the last stretch with wrong elements.
std::vector<FlatRange> SampleRanges(int64_t count, const std::vector<FlatRange>& offending) {
  constexpr int64_t kStretch = int64_t{1} << 19;
  std::vector<FlatRange> ranges = SpreadWindows(count, 64, 2048);
  int64_t at_start = kStretch;
  int64_t at_end = kStretch;
  for (size_t i = 0; i < offending.size() && at_start + at_end > 0; ++i) {
    const FlatRange first = offending[i];
    const FlatRange last = offending[offending.size() - 1 - i];
    const int64_t of_first = std::min(first.end - first.begin, at_start);
    const int64_t of_last = std::min(last.end - last.begin, at_end);
    ranges.insert(ranges.end(), {{first.begin, first.begin + of_first}, {last.end - of_last, last.end}});
    at_start -= of_first;
    at_end -= of_last;
  }
  JoinRanges(ranges);
  return ranges;
}

// Keeps a share of the elements offered, and halves it whenever there are too many. Multiples of the golden ratio
// choose them, since every n-th element could be one column.
class ProbePicker {
 public:
  void Offer(int64_t number, const Probe& probe) {
    const uint64_t lot = static_cast<uint64_t>(number) * kGoldenRatioStep;
    if (lot > highest_lot_) return;
    drawn_.emplace_back(lot, probe);
    if (drawn_.size() <= kMostProbes) return;
    highest_lot_ /= 2;
    std::erase_if(drawn_, [&](const auto& each) { return each.first > highest_lot_; });
  }

  std::vector<Probe> Probes() const {
    std::vector<Probe> probes(drawn_.size());
    std::transform(drawn_.begin(), drawn_.end(), probes.begin(), [](const auto& each) { return each.second; });
    return probes;
  }

 private:
  std::vector<std::pair<uint64_t, Probe>> drawn_;
  uint64_t highest_lot_ = UINT64_MAX;
};

void AddSums(const ValueBlock& block, Evidence& evidence) {
  const ErrorScale scale = evidence.scale;
  const double per_unit = 1 / evidence.unit;
  double error_sum = 0;
  double error_times_golden = 0;
  double golden_squares = 0;
  double beyond_rounding = 0;
  int64_t pairs = 0;
  for (size_t i = 0; i < block.golden.size(); ++i) {
    const double error = block.tested[i] - block.golden[i];
    if (!std::isfinite(error)) continue;
    const double g = block.golden[i] * per_unit;
    const double d = error * per_unit;
    ++pairs;
    error_sum += d;
    error_times_golden += d * g;
    golden_squares += g * g;
    beyond_rounding += std::abs(error) > scale.Rounding(block.golden[i], block.tested[i]) ? d * d : 0;
  }
  evidence.pairs += pairs;
  evidence.error_sum += error_sum;
  evidence.error_times_golden += error_times_golden;
  evidence.golden_squares += golden_squares;
  evidence.beyond_rounding += beyond_rounding;
}

}  // namespace

ErrorScale::ErrorScale(ElementType golden, ElementType tested, const Rule& rule, const Totals& totals)
    : type_(IsFloat(tested) ? CoarserOf(rule.precision, CoarserOf(golden, tested)) : CoarserOf(golden, tested)),
      epsilon_(std::min(EpsilonOf(type_), 0.125)),  // or no error of a 2-bit fraction would be more than rounding
      golden_rms_(static_cast<double>(std::sqrt(totals.golden_squares / std::max<int64_t>(totals.FinitePairs(), 1)))),
      least_rounding_(epsilon_ * golden_rms_),
      atol_(rule.test.formula == Formula::kUlp ? 0 : rule.test.atol),
      rtol_(rule.test.formula == Formula::kUlp ? rule.test.atol * epsilon_ : rule.test.rtol),
      large_error_(static_cast<double>(totals.max_abs / 4)) {
  if (IsFloat(type_)) least_rounding_ += std::ldexp(epsilon_, InfoOf(type_).least_exponent);
}

Evidence GatherEvidence(const TensorView& golden, const TensorView& tested, const Statistics& statistics,
                        const ErrorScale& scale) {
  const int64_t count = golden.Count();
  const bool mostly_wrong = 8 * statistics.warn > count;
  Evidence evidence{golden, tested, statistics, scale, {{0, count}}};
  evidence.sampled = count > (mostly_wrong ? kLookedAtWholeIfMostlyWrong : kLookedAtWhole);
  if (evidence.sampled) {
    evidence.ranges = mostly_wrong ? SpreadWindows(count, 32, std::clamp<int64_t>(count / 512, 64, 2048))
                                   : SampleRanges(count, statistics.offending_ranges);
  }
  if (statistics.max_abs > 1e-300) evidence.unit = static_cast<double>(statistics.max_abs);
  ProbePicker picker;
  int64_t last_significant = -2;
  WalkValues(golden, tested, evidence.ranges, [&](const ValueBlock& block) {
    AddSums(block, evidence);
    // The wrong elements are listed without a branch, which a wrong tensor would make unpredictable.
    std::array<uint16_t, kBlockElements> wrong;
    size_t listed = 0;
    for (size_t i = 0; i < block.golden.size(); ++i) {
      const double error = std::abs(block.tested[i] - block.golden[i]);
      wrong[listed] = static_cast<uint16_t>(i);
      listed += static_cast<size_t>(std::isfinite(error) ? error > scale.Significant(block.golden[i], block.tested[i])
                                                         : !SameValue(block.golden[i], block.tested[i]));
    }
    for (const size_t i : std::span(wrong).first(listed)) {
      const Probe probe{block.first + static_cast<int64_t>(i), block.golden[i], block.tested[i]};
      const double error = (probe.tested - probe.golden) / evidence.unit;
      picker.Offer(evidence.significant++, probe);
      evidence.significant_runs += static_cast<int64_t>(probe.index != last_significant + 1);
      evidence.in_significant += std::isfinite(error) ? error * error : 0;
      last_significant = probe.index;
    }
    return true;
  });
  evidence.probes = picker.Probes();
  return evidence;
}

}  // namespace dumpdiff
