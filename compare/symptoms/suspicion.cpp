#include "compare/symptoms/suspicion.h"

namespace dumpdiff {
namespace {

constexpr double kGrowthOfInheritedErrors = 4;
constexpr double kSlightestBias = 2e-3;      // fast approximations of exp and tanh stay below it
constexpr double kBeyondAnyRounding = 0.01;  // of the 16-bit temporaries that a kernel may have

// Where the true values are zero, both sides hold only what their sums left over, and that can be anything.
bool MayBeLeftOfACancellation(const Totals& totals) {
  return totals.warn == 0 && totals.golden.min < 0 && totals.golden.max > 0 && totals.Cosine().value_or(0) < 0.5;
}

bool IsGross(const Evidence& evidence) { return evidence.statistics.max_abs > evidence.scale.GoldenRms() / 2; }

}  // namespace

bool HintsAtSymptom(const Totals& totals, const ErrorScale& scale, double inherited) {
  constexpr double kGrossShare = 0.05;
  const auto largest = static_cast<double>(totals.max_abs);
  const double rms = scale.GoldenRms();
  const double extreme = scale.GoldenExtreme();
  if (rms == 0) return totals.warn > 0;
  const bool beyond_rounding =
      largest > 2 * scale.Rounding(extreme) || (largest > extreme / 2 && largest > 2 * scale.LeastStep());
  if (beyond_rounding && (totals.warn > 0 || largest > kGrossShare * rms)) return true;
  const double rmse = totals.Rmse().value_or(0) - scale.LeastStep();
  const double explicable = std::max(scale.FarBeyondRounding(), kGrowthOfInheritedErrors * inherited);
  if (rmse > explicable * rms || (beyond_rounding && largest > 2 * explicable * extreme)) return true;
  if (rmse <= std::max(2 * scale.Epsilon(), kSlightestBias) * rms) return false;
  const Wide along_golden = totals.dot - totals.golden_squares;
  const Wide drift = totals.tested.sum - totals.golden.sum;
  const Wide biased =
      std::max(along_golden * along_golden / totals.golden_squares, drift * drift / totals.FinitePairs());
  return biased >= 0.8 * totals.squared_error_sum;
}

bool MakesSuspect(Symptom symptom, const Evidence& evidence, double inherited) {
  using enum Symptom;
  const Totals& totals = evidence.statistics;
  const double share = evidence.ErrorShare();
  const bool is_own = share > std::max(evidence.scale.FarBeyondRounding(), kGrowthOfInheritedErrors * inherited);
  const bool over_tolerance = totals.warn > 0 && IsGross(evidence);
  if (symptom == kNoise) return false;
  if (symptom == kSparse) return totals.warn > 0 || (IsGross(evidence) && !MayBeLeftOfACancellation(totals));
  if (symptom == kTruncated || symptom == kFlushed || symptom == kNarrowed) return true;
  if (symptom == kLowPrecision) return is_own;
  if (IsStatistical(symptom)) {
    const bool has_many =
        evidence.location.filling != Filling::kScattered && evidence.location.wrong >= (share > 0.1 ? 8 : 48);
    return over_tolerance || (is_own && has_many && share > kBeyondAnyRounding && !MayBeLeftOfACancellation(totals));
  }
  // One input that was rounded the other way can scale or shift a whole row.
  const bool is_common_bias = (symptom == kScaled || symptom == kOffset) && evidence.IsEverywhere() &&
                              share > std::max(2 * evidence.scale.Epsilon(), kSlightestBias);
  return over_tolerance || is_common_bias || (is_own && (evidence.location.wrong >= 8 || share > 0.1));
}

}  // namespace dumpdiff
