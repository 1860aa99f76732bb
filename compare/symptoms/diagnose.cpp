// Reads the symptom from the values.
//
// Say the golden is [1, 2, 3, 4] and the tested tensor [2, 4, 6, 8]. One look gives the best factor, 2, and the best
// offset, 2.5. Each becomes a prediction of every element. The first leaves no error and the second a sixth of it, so
// the symptom is "scaled by 2". An idea is first tried on a few wrong elements, and on the whole tensor only if it
// holds there.
#include "compare/symptoms/diagnose.h"

#include <fmt/core.h>

#include "compare/symptoms/hypothesis.h"
#include "compare/symptoms/patternless.h"

namespace dumpdiff {
namespace {

// Whether the statistics of a passing tensor show more than rounding: a gross error, or a small one all in one
// direction.
bool HintsAtSymptom(const Totals& totals, const ErrorScale& scale, const Rule& rule) {
  constexpr double kGrossShare = 0.05;
  constexpr double kSlightestBias = 2e-3;  // fast approximations of exp and tanh stay below it
  const auto largest = static_cast<double>(totals.max_abs);
  const auto extreme = static_cast<double>(std::max(-totals.golden.min, totals.golden.max));
  const double atol = rule.test.formula == Formula::kUlp ? 0 : rule.test.atol;
  if (largest <= atol / 100 || scale.GoldenRms() == 0) return totals.warn > 0;
  const bool beyond_rounding = largest > scale.Rounding(extreme, extreme) * 2 || largest > extreme / 2;
  if (beyond_rounding && (totals.warn > 0 || largest > kGrossShare * scale.GoldenRms())) return true;
  if (totals.Rmse().value_or(0) <= std::max(2 * scale.Epsilon(), kSlightestBias) * scale.GoldenRms()) return false;
  const Wide along_golden = totals.dot - totals.golden_squares;
  const Wide drift = totals.tested.sum - totals.golden.sum;
  const Wide biased =
      std::max(along_golden * along_golden / totals.golden_squares, drift * drift / totals.FinitePairs());
  return biased >= 0.8 * totals.squared_error_sum;
}

std::optional<Diagnosis> BestPattern(const Evidence& evidence) {
  std::optional<Fit> best;
  std::optional<Diagnosis> diagnosis;
  for (const auto propose : {ValueHypotheses, LayoutHypotheses}) {
    if (evidence.significant == 0 || (best && best->explained == 1)) break;
    for (const Hypothesis& idea : propose(evidence)) {
      const std::optional<Fit> fit = TestHypothesis(idea, evidence);
      if (!fit || (best && fit->residual >= best->residual * 0.99)) continue;  // the earlier idea wins a tie
      best = fit;
      diagnosis = {idea.symptom, idea.words + ExplainedWords(fit->explained, evidence)};
    }
  }
  return diagnosis;
}

Diagnosis DiagnoseEvidence(const Evidence& evidence) {
  const Totals& totals = evidence.statistics;
  if (totals.tested.zeros == totals.total && evidence.significant > 0) {
    return {Symptom::kAllZero, fmt::format("all {} elements are zero", totals.total) + ExplainedWords(1, evidence)};
  }
  if (std::optional<Diagnosis> pattern = BestPattern(evidence)) return *pattern;
  if (totals.UnsharedNonFinite() > 0) return DescribeNonFinite(evidence.golden, evidence.tested, evidence.statistics);
  if (std::optional<Diagnosis> sparse = AsSparse(evidence)) return *sparse;
  if (std::optional<Diagnosis> noise = AsNoise(evidence)) return *noise;
  return AsUnknown(evidence);
}

// Without a pattern, errors within the tolerance could be what is left of a cancellation, however large beside the
// values.
bool MakesSuspect(Symptom symptom, const Evidence& evidence) {
  const Totals& totals = evidence.statistics;
  const bool gross = totals.max_abs > evidence.scale.GoldenRms() / 2;
  if (symptom == Symptom::kUnknown) return totals.warn > 0 && gross;
  if (symptom != Symptom::kSparse) return IsPattern(symptom);
  const Wide in_significant = Wide{evidence.in_significant} * evidence.unit * evidence.unit;
  return totals.warn > 0 || (gross && in_significant > 0.99 * totals.squared_error_sum);
}

}  // namespace

Diagnosis Diagnose(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics) {
  if (statistics.max_abs == 0 && statistics.UnsharedNonFinite() == 0) return {};
  if (statistics.UnsharedNonFinite() > 0 && statistics.tested.NonFinite() > statistics.golden.NonFinite()) {
    return DescribeNonFinite(golden, tested, statistics);
  }
  // Non-finite values that both sides have are no symptom, even where the rule fails them.
  Rule lenient = rule;
  lenient.match = {true, true};
  const bool passes = lenient.Objection(statistics).empty();
  const ErrorScale scale(golden.type, tested.type, rule, statistics);
  if (passes && !HintsAtSymptom(statistics, scale, rule)) return {};
  const Evidence evidence = GatherEvidence(golden, tested, statistics, scale);
  Diagnosis diagnosis = DiagnoseEvidence(evidence);
  return !passes || MakesSuspect(diagnosis.symptom, evidence) ? diagnosis : Diagnosis{};
}

}  // namespace dumpdiff
