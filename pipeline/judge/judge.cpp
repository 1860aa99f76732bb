#include "pipeline/judge/judge.h"

#include <cmath>
#include <unordered_map>

#include "compare/measure.h"
#include "compare/rules/weakness.h"
#include "compare/symptoms/diagnose.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "pipeline/judge/advice.h"
#include "pipeline/judge/growth.h"
#include "pipeline/judge/piece_sum.h"
#include "pipeline/judge/rulebook.h"

namespace dumpdiff {
namespace {

void Obstruct(const Obstacle& obstacle, Judgement& judgement) {
  if (obstacle.kind == ObstacleKind::kDamaged) {
    // Figures from damaged data mean nothing.
    judgement = {.verdict = Verdict::kError,
                 .dtype = judgement.dtype,
                 .shape = judgement.shape,
                 .rule = judgement.rule,
                 .rule_entry = judgement.rule_entry};
  } else {
    judgement.verdict = obstacle.kind == ObstacleKind::kNotProduced ? Verdict::kFail : Verdict::kSkip;
  }
  judgement.obstacle = obstacle.kind;
  judgement.exempt = obstacle.exempt;
  judgement.reason = obstacle.Reason();
}

Judgement Obstructed(const Obstacle& obstacle) {
  Judgement judgement;
  Obstruct(obstacle, judgement);
  return judgement;
}

void AddToReason(std::string_view words, Judgement& judgement) {
  judgement.reason.append(judgement.reason.empty() ? "" : "; ").append(words);
}

void NoteWeakness(std::string_view weakness, Judgement& judgement) {
  judgement.weak = !weakness.empty();
  if (judgement.weak) AddToReason(weakness, judgement);
}

std::string_view WhyNotThreeWay(const Pair& pair, const Ruling& ruling) {
  if (!*pair.benchmark) return "no benchmark tensor";
  if (ruling.entry_sets_limits) return "the rules file sets its limits";
  const TensorView& benchmark = (*pair.benchmark)->view;
  const bool is_void = benchmark.shape == pair.golden->view.shape && benchmark.Count() > 0 &&
                       !std::isfinite(DecodeElement(benchmark.type, benchmark.data)) &&
                       MeasureAlone(benchmark).finite == 0 && MeasureAlone(pair.golden->view).finite > 0;
  return is_void ? "the benchmark has no finite value" : "";
}

}  // namespace

void Judge::RequireIntact(const Tensor& tensor, Judgement& judgement) {
  if (Status intact = tensor.CheckIntact(); !intact)
    Obstruct({ObstacleKind::kDamaged, intact.error().message}, judgement);
}

void Judge::Reject(std::string why, const Ruling& ruling, Judgement& judgement) {
  judgement.verdict = Verdict::kFail;
  judgement.reason = std::move(why);
  judgement.rule = ruling.rule.name;
  judgement.rule_entry = ruling.entry;
  judgement.waivers = ruling.waivers;
}

Judgement Judge::FromStatistics(const Ruling& ruling, const Statistics& statistics) {
  Judgement judgement{.verdict = Verdict::kPass,
                      .compared = true,
                      .rule = ruling.rule.name,
                      .rule_entry = ruling.entry,
                      .figures = statistics.Summarize()};
  if (std::string objection = ruling.rule.Objection(statistics); !objection.empty()) {
    Reject(std::move(objection), ruling, judgement);
    judgement.needed_tolerance = ruling.rule.NeededTolerance(statistics);
  }
  return judgement;
}

Decision Judge::Decide(const Pair& pair) const {
  Decision decision = pair.sum                       ? Decision{DecideSum(pair)}
                      : pair.described               ? Decision{DecideDescribed(pair)}
                      : !pair.executions.empty()     ? DecideRepeats(pair)
                      : !pair.golden || !pair.tested ? Decision{DecideObstructed(pair)}
                      : pair.ranks                   ? DecideRanks(pair)
                                                     : DecideTensors(pair);
  Judgement& judgement = decision.judgement;
  if (judgement.dtype.empty()) judgement.dtype = pair.dtype;
  if (!judgement.shape) judgement.shape = pair.shape;
  judgement.uncovered = pair.uncovered;
  if (!judgement.offenders.empty()) judgement.first_offender = judgement.offenders.front().flat_index;
  return decision;
}

void Judge::Withdraw(const Obstacle& why, Judgement& judgement) {
  judgement = {.dtype = judgement.dtype, .shape = judgement.shape};
  Obstruct(why, judgement);
}

void Judge::Waive(std::span<HeldRow> rows, const Tracing& tracing) const {
  if (!options_.rules) return;
  std::vector<const Waiver*> own(rows.size());
  std::unordered_map<size_t, const Waiver*> of_roots;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Row row = rows[i].Unpack();
    own[i] = options_.rules->ChooseWaiver(row.waivers, row.cause);
    // Where a recording's causes were not yet told apart by operation, they were named after their symptoms alone.
    if (own[i] == nullptr && !row.kernel && row.role != Role::kNone && row.kind == RowKind::kTensor)
      own[i] = options_.rules->ChooseWaiver(row.waivers, std::string(NameOf(row.diagnosis.symptom)));
    if (own[i] != nullptr && row.role != Role::kNone && row.role != Role::kInherited) of_roots[row.item] = own[i];
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    const Waiver* waiver = own[i];
    if (rows[i].role == Role::kInherited && (waiver == nullptr || waiver->expired)) {
      if (const Waiver* of_root = of_roots[tracing.lineages[rows[i].item].root]) waiver = of_root;
    }
    if (waiver == nullptr || rows[i].verdict != Verdict::kFail) continue;
    rows[i].Update([&](Row& row) {
      row.owner = waiver->owner;
      if (waiver->expired) {
        row.reason += fmt::format("; its waiver ({}) expired on {}", waiver->place, waiver->last_day);
      } else {
        row.waived = waiver->reason;
      }
    });
  }
}

std::string Judge::ExcuseOf(std::span<const std::string> run) const {
  const Waiver* waiver = options_.rules ? options_.rules->WaiverOfRun(run) : nullptr;
  return waiver == nullptr ? "" : waiver->reason + (waiver->owner.empty() ? "" : ", owner " + waiver->owner);
}

Ruling Judge::RulingFor(const Pair& pair, ElementType golden, ElementType tested) const {
  RuleChoice choice = options_.rule;
  if (choice.name == "pypto" && !pair.manner.rule_for_pypto.empty()) choice.name = pair.manner.rule_for_pypto;
  golden = pair.manner.precision.value_or(golden);
  tested = pair.manner.precision.value_or(tested);
  Ruling ruling = options_.rules ? options_.rules->RulingFor(pair.labels.name, pair.subject, golden, tested, choice)
                                 : Ruling{ResolveRule(choice, golden, tested)};
  const auto is_complex = [](const Side& side) { return side && side->numbers == Numbers::kComplex; };
  ruling.rule.test.by_modulus = ruling.rule.name == "allclose" && (is_complex(pair.golden) || is_complex(pair.tested));
  return ruling;
}

Decision Judge::Compare(const Tensor& golden, const Tensor& tested, Ruling ruling, const Circumstances& circumstances,
                        const Tensor* twin) const {
  const StageClock::Scope comparing(clock_, Stage::kCompare);
  const ElementTest test = ruling.rule.test;
  std::optional<TwinCheck> check;
  if (twin != nullptr) check.emplace(golden.view, twin->view);
  Comparison measured{std::move(ruling), Measure(golden.view, tested.view, test, check ? &*check : nullptr)};
  measured.twin_is_identical = check && check->Finish() && twin->IsUncut();
  Decision decision{FromStatistics(measured.ruling, measured.statistics), std::move(measured)};
  Judgement& judgement = decision.judgement;
  const Comparison& comparison = *decision.comparison;
  judgement.dtype = NameOf(tested.view.type);
  judgement.shape = tested.view.shape;
  const StageClock::Scope explaining(clock_, Stage::kExplain);
  const Rule& rule = comparison.ruling.rule;
  if (options_.diagnose) {
    const bool copies = (IsSlowInRowOrder(golden.view) || IsSlowInRowOrder(tested.view)) &&
                        MayHaveSymptom(golden.view, tested.view, rule, comparison.statistics);
    judgement.diagnosis = copies ? Diagnose(QuickInRowOrder(golden).view, QuickInRowOrder(tested).view, rule,
                                            comparison.statistics, circumstances)
                                 : Diagnose(golden.view, tested.view, rule, comparison.statistics, circumstances);
  }
  if (judgement.verdict == Verdict::kFail || judgement.HasOutliers()) {
    judgement.offenders = FirstOffenders(golden.view, tested.view, rule, comparison.statistics, options_.offenders);
  }
  if (judgement.IsSuspect() || judgement.HasOutliers()) judgement.waivers = comparison.ruling.waivers;
  for (const Tensor* tensor : {&golden, &tested}) RequireIntact(*tensor, judgement);
  return decision;
}

Decision Judge::DecideTensors(const Pair& pair) const {
  const Tensor& golden = *pair.golden;
  const Tensor& tested = *pair.tested;
  const Manner& manner = pair.manner;
  Ruling ruling = RulingFor(pair, golden.view.type, tested.view.type);
  const std::string_view why_two_way = pair.benchmark ? WhyNotThreeWay(pair, ruling) : "";
  Decision decision = tested.view.shape != golden.view.shape ? Decision{DecideUnequalShapes(pair, tested, ruling)}
                      : options_.by_growth && manner.is_recorded && ruling.entry.empty()
                          ? MeasureForGrowth(pair, std::move(ruling))
                      : pair.benchmark && why_two_way.empty() ? DecideThreeWay(pair, ruling)
                      : manner.skips_empty && tested.view.Count() == 0
                          ? Decision{Obstructed({ObstacleKind::kNoValues, "the tensor is empty"})}
                          : DecideTwoWay(pair, std::move(ruling));
  Judgement& judgement = decision.judgement;
  if (manner.is_recorded && decision.comparison) {
    decision.comparison->error = ErrorOf(pair, *decision.comparison);
    for (const Tensor* tensor : {&golden, &tested}) RequireIntact(*tensor, judgement);
  }
  if (manner.precision && tested.view.type == ElementType::kFloat32) judgement.dtype = NameOf(*manner.precision);
  if (judgement.verdict == Verdict::kPass) judgement.reason += manner.remark_on_pass;
  if (judgement.verdict == Verdict::kFail) judgement.reason += manner.remark_on_fail;
  if (!why_two_way.empty()) AddToReason(fmt::format("{}, so judged two-way", why_two_way), judgement);
  if (options_.diagnose && judgement.verdict == Verdict::kPass && decision.comparison && !judgement.three_way &&
      judgement.rule != kGrowthRuleName) {
    const Rule& used = decision.comparison->ruling.rule;
    NoteWeakness(WeaknessOf(used, decision.comparison->statistics, &golden.view), judgement);
  }
  return decision;
}

Decision Judge::DecideTwoWay(const Pair& pair, Ruling ruling) const {
  Decision decision =
      Compare(*pair.golden, *pair.tested, std::move(ruling), pair.manner.circumstances, pair.manner.twin);
  Judgement& judgement = decision.judgement;
  if (pair.manner.advises && judgement.verdict == Verdict::kFail)
    judgement.reason += ValueAdvice(pair.golden->view, pair.tested->view, *decision.comparison, judgement.offenders);
  return decision;
}

// The verdict and reason are the three-way rule's. Figures, offenders and symptom are of golden against tested.
Decision Judge::DecideThreeWay(const Pair& pair, const Ruling& ruling) const {
  const Tensor& benchmark = **pair.benchmark;
  if (benchmark.view.shape != pair.golden->view.shape) return {DecideUnequalShapes(pair, benchmark, ruling)};
  const StageClock::Scope comparing(clock_, Stage::kCompare);
  const auto result = std::make_shared<ThreeWayResult>(
      CompareThreeWay(pair.golden->view, benchmark.view, pair.tested->view,
                      pair.manner.precision.value_or(pair.tested->view.type), pair.manner.level));
  Decision decision = Compare(*pair.golden, *pair.tested, ruling, pair.manner.circumstances);
  Judgement& judgement = decision.judgement;
  RequireIntact(benchmark, judgement);
  if (judgement.verdict == Verdict::kError) return decision;
  const bool failed = result->Status() == ThreeWayStatus::kFailed;
  if (!failed && (judgement.verdict == Verdict::kFail || IsStatistical(judgement.diagnosis.symptom))) {
    // The benchmark has the same errors, so they are no symptom.
    judgement.diagnosis = {};
    judgement.offenders.clear();
  }
  judgement.verdict = Verdict::kPass;
  judgement.reason = result->Reason();
  if (failed) Reject(result->Reason(), ruling, judgement);
  judgement.rule = result->rule;
  judgement.needed_tolerance.reset();
  judgement.three_way = result;
  return decision;
}

Judgement Judge::DecideObstructed(const Pair& pair) const {
  const Obstacle& obstacle = pair.golden ? pair.tested.error() : pair.golden.error();
  const bool describes = pair.tested && obstacle.kind != ObstacleKind::kDamaged;
  Judgement judgement = describes ? Describe(*pair.tested) : Judgement();
  Obstruct(obstacle, judgement);
  if (describes) RequireIntact(*pair.tested, judgement);
  if (obstacle.kind != ObstacleKind::kMissing) return judgement;
  if (!pair.golden) {
    if (!obstacle.words.empty())
      Reject(judgement.reason, RulingFor(pair, ElementType::kFloat32, ElementType::kFloat32), judgement);
    return judgement;
  }
  const TensorView& golden = pair.golden->view;
  judgement = {.dtype = NameOf(golden.type), .shape = golden.shape};
  Reject("missing: the golden has no tested tensor", RulingFor(pair, golden.type, golden.type), judgement);
  return judgement;
}

Judgement Judge::DecideUnequalShapes(const Pair& pair, const Tensor& other, const Ruling& ruling) const {
  Judgement judgement = Describe(*pair.tested);
  std::string reason =
      fmt::format("shapes differ: the golden is {} and the {} is {}", ShapeText(pair.golden->view.shape),
                  &other == &*pair.tested ? "tested tensor" : "benchmark", ShapeText(other.view.shape));
  if (pair.manner.advises) reason += ShapeAdvice(*pair.golden, other, ruling.rule, judgement.diagnosis);
  if (judgement.HasSymptom()) judgement.diagnosis.where = {PatchOf(Box::Whole(*judgement.shape))};
  Reject(std::move(reason), ruling, judgement);
  for (const Side* side : {&pair.tested, &pair.golden}) RequireIntact(**side, judgement);
  return judgement;
}

Judgement Judge::DecideSum(const Pair& pair) const {
  const PieceSum& sum = *pair.sum;
  const Ruling ruling = RulingFor(pair, sum.golden_type, sum.tested_type);
  Judgement judgement = FromStatistics(ruling, sum.statistics);
  judgement.waivers = ruling.waivers;
  judgement.offenders = sum.offenders;
  judgement.diagnosis = DiagnosisOfSum(sum, pair.shape.value_or(Shape()), judgement.verdict == Verdict::kPass);
  if (options_.diagnose && judgement.verdict == Verdict::kPass)
    NoteWeakness(WeaknessOf(ruling.rule, sum.statistics, nullptr), judgement);
  if (!sum.error.empty()) Obstruct({ObstacleKind::kDamaged, sum.error}, judgement);
  return judgement;
}

Judgement Judge::Describe(const Tensor& tested) const {
  const StageClock::Scope comparing(clock_, Stage::kCompare);
  Judgement judgement{.dtype = NameOf(tested.view.type), .shape = tested.view.shape};
  judgement.figures.emplace().tested = MeasureAlone(tested.view);
  return judgement;
}

}  // namespace dumpdiff
