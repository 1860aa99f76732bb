// The judge's part in a recording: it measures each pair, and gives the verdict once the whole has been walked.
#include <cmath>

#include "compare/measure.h"
#include "compare/rules/objections.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "pipeline/judge/growth.h"
#include "pipeline/judge/judge.h"

namespace dumpdiff {
namespace {

// It counts the integers that differ, and objects to nothing.
Rule MeasuringRule(ElementType type, NonFiniteMatch match) {
  constexpr double kBeyondAnyError = 1e30;
  return {kGrowthRuleName,
          {Formula::kGoldenScaled, 0, IsFloat(type) ? kBeyondAnyError : 0},
          match,
          [](const Rule&, const Totals&) { return std::string(); },
          type};
}

// It marks the elements that stand out of the noise.
Rule RuleAboveNoise(double noise, const Judgement& judgement, ElementType type) {
  const Figures& figures = *judgement.figures;
  const auto rms = static_cast<double>(std::sqrt(figures.golden_squares / std::max<int64_t>(figures.FinitePairs(), 1)));
  Rule rule{kGrowthRuleName,
            {Formula::kGoldenScaled, noise, 2 * noise * rms},
            {true, true},
            [](const Rule&, const Totals&) { return std::string("the error jumps"); },
            type};
  for (const ElementType coarser : {ElementType::kFloat32, ElementType::kFloat16, ElementType::kBFloat16}) {
    if (IsFloat(type) && noise > EpsilonOf(coarser) / 4) rule.precision = CoarserOf(rule.precision, coarser);
  }
  return rule;
}

// A factor or an offset that is too small to show in single elements still shows in the sums.
std::optional<Diagnosis> AsSlightDrift(const Figures& figures, double noise, const Shape& shape) {
  const auto count = static_cast<Wide>(figures.total);
  if (figures.nonfinite > 0 || figures.golden_squares == 0 || figures.total < 64) return std::nullopt;
  const Wide excess = figures.dot - figures.golden_squares;
  const Wide offset = (figures.tested.sum - figures.golden.sum) / count;
  const Wide by_factor = excess * excess / figures.golden_squares;
  const Wide by_offset = offset * offset * count;
  const Wide best = std::max(by_factor, by_offset);
  const Wide left = figures.squared_error_sum - best;
  if (4 * left > best || left > 2 * noise * noise * figures.golden_squares ||
      figures.squared_error_sum - std::min(by_factor, by_offset) < 2 * left)
    return std::nullopt;
  const std::string words =
      by_factor > by_offset ? fmt::format("scaled by {:.3g}", static_cast<double>(figures.dot / figures.golden_squares))
                            : fmt::format("a constant offset of {:+.2g}", static_cast<double>(offset));
  return Diagnosis{by_factor > by_offset ? Symptom::kScaled : Symptom::kOffset,
                   words + "; what is left is the noise from before; everywhere",
                   {PatchOf(Box::Whole(shape))}};
}

}  // namespace

std::shared_ptr<const MeasuredError> Judge::ErrorOf(const Pair& pair, const Comparison& comparison) const {
  const StageClock::Scope comparing(clock_, Stage::kCompare);
  const TensorView& golden = pair.golden->view;
  const Totals& totals = comparison.statistics;
  const auto count = static_cast<double>(std::max<int64_t>(totals.total, 1));
  MeasuredError error{.type = comparison.ruling.rule.precision,
                      .count = totals.total,
                      .golden_sum = static_cast<double>(totals.golden.sum),
                      .zero_share = static_cast<double>(totals.golden.zeros) / count,
                      .largest_error = static_cast<double>(totals.max_abs),
                      .lies_between_0_and_1 = totals.golden.min >= 0 && totals.golden.max <= 1};
  if (!IsFloat(error.type)) {
    const int64_t differing = totals.max_abs == 0 ? 0 : Measure(golden, pair.tested->view, {}).warn;
    error.differing_share = static_cast<double>(differing) / count;
    return std::make_shared<MeasuredError>(error);
  }
  error.spread = totals.max_abs == 0
                     ? MeasureSpread(golden, pair.tested->view, totals)
                     : MeasureSpread(QuickInRowOrder(*pair.golden).view, QuickInRowOrder(*pair.tested).view, totals);
  if (!comparison.ruling.rule.match.nans) error.spread.stray_nonfinite += totals.both_nan;
  if (pair.benchmark && *pair.benchmark && (*pair.benchmark)->view.shape == golden.shape) {
    const TensorView& benchmark = (*pair.benchmark)->view;
    error.of_benchmark =
        MeasureSpread(golden, benchmark, Measure(golden, benchmark, MeasuringRule(error.type, {}).test));
  }
  return std::make_shared<MeasuredError>(error);
}

Decision Judge::MeasureForGrowth(const Pair& pair, Ruling ruling) const {
  const StageClock::Scope comparing(clock_, Stage::kCompare);
  ruling.rule = MeasuringRule(ruling.rule.precision, {true, options_.rule.equal_nan.value_or(false)});
  const Statistics statistics = Measure(pair.golden->view, pair.tested->view, ruling.rule.test);
  Judgement judgement = FromStatistics(ruling, statistics);
  judgement.dtype = NameOf(pair.tested->view.type);
  judgement.shape = pair.tested->view.shape;
  judgement.waivers = ruling.waivers;
  return {std::move(judgement), Comparison{std::move(ruling), statistics}};
}

void Judge::Settle(const GrowthVerdict& verdict, const std::optional<Pair>& again, Judgement& judgement) const {
  using enum GrowthVerdict::Kind;
  if (verdict.kind == kRoutedElsewhere)
    return Withdraw({ObstacleKind::kRoutedElsewhere, "a router gave this expert other tokens"}, judgement);
  if (judgement.verdict != Verdict::kPass || judgement.rule != kGrowthRuleName) return;
  judgement.reason = JoinObjections(verdict.reason, judgement.reason);
  if (verdict.kind == kRight) return;
  judgement.verdict = Verdict::kFail;
  judgement.diagnosis = {
      Symptom::kUnknown, "not examined, since it inherits its error", {PatchOf(Box::Whole(*judgement.shape))}};
  if (!again || again->golden->view.shape != again->tested->view.shape) return;
  const ElementType type =
      again->manner.precision.value_or(CoarserOf(again->golden->view.type, again->tested->view.type));
  const Ruling ruling{RuleAboveNoise(verdict.noise, judgement, type)};
  Decision closer = Compare(*again->golden, *again->tested, ruling, again->manner.circumstances);
  if (closer.judgement.verdict == Verdict::kError) return void(judgement = std::move(closer.judgement));
  judgement.figures = closer.judgement.figures;
  judgement.offenders = std::move(closer.judgement.offenders);
  if (!judgement.offenders.empty()) judgement.first_offender = judgement.offenders.front().flat_index;
  // What the rule has rejected is more than noise, whatever it looks like.
  const Symptom symptom = closer.judgement.diagnosis.symptom;
  judgement.diagnosis.detail = "no known pattern above the noise";
  if (symptom != Symptom::kNone && symptom != Symptom::kNoise)
    judgement.diagnosis = std::move(closer.judgement.diagnosis);
  if (!IsPattern(symptom))
    judgement.diagnosis =
        AsSlightDrift(*judgement.figures, verdict.noise, *judgement.shape).value_or(judgement.diagnosis);
  if (again->ranks) NameWrongRanks(*again->ranks, {*again->golden, *again->tested}, ruling.rule, judgement);
}

}  // namespace dumpdiff
