#include "pipeline/engine/judge.h"

#include <algorithm>

#include "compare/measure.h"
#include "compare/symptoms/diagnose.h"
#include "formats/text/strings.h"
#include "pipeline/rulebook/rulebook.h"

namespace dumpdiff {

bool Judge::Selects(const std::string& name) const {
  return options_.only.empty() || std::any_of(options_.only.begin(), options_.only.end(),
                                              [&](const std::string& glob) { return MatchesGlob(glob, name); });
}

Ruling Judge::RulingFor(const Subject& subject, ElementType golden, ElementType tested) const {
  if (options_.rules) return options_.rules->RulingFor(subject, golden, tested, options_.rule);
  return {ResolveRule(options_.rule, golden, tested)};
}

Comparison Judge::Compare(const Tensor& golden, const Tensor& tested, const Subject& subject, Row& row) const {
  return Compare(golden, tested, RulingFor(subject, golden.view.type, tested.view.type), row);
}

Comparison Judge::Compare(const Tensor& golden, const Tensor& tested, Ruling ruling, Row& row) const {
  const StageClock::Scope comparing(clock_, Stage::kCompare);
  const ElementTest test = ruling.rule.test;
  Comparison comparison{std::move(ruling), Measure(golden.view, tested.view, test)};
  row.dtype = NameOf(tested.view.type);
  row.shape = tested.view.shape;
  Conclude(comparison, row);
  Explain(golden.view, tested.view, comparison, row);
  for (const Tensor* tensor : {&golden, &tested}) {
    if (Status intact = tensor->CheckIntact(); !intact) row.SetError(std::move(intact.error().message));
  }
  return comparison;
}

void Judge::Conclude(const Comparison& comparison, Row& row) {
  const Rule& rule = comparison.ruling.rule;
  row.compared = true;
  row.figures = comparison.statistics.Summarize();
  row.rule = rule.name;
  row.rule_entry = comparison.ruling.entry;
  row.reason = rule.Objection(comparison.statistics);
  row.verdict = Verdict::kPass;
  if (row.reason.empty()) return;
  Reject(row.reason, comparison.ruling, row);
  row.needed_tolerance = rule.NeededTolerance(comparison.statistics);
}

void Judge::Reject(std::string why, const Ruling& ruling, Row& row) {
  row.verdict = Verdict::kFail;
  row.reason = std::move(why);
  row.rule = ruling.rule.name;
  row.rule_entry = ruling.entry;
  row.waived = ruling.waiver;
  if (ruling.waiver.empty() && !ruling.expired_waiver.empty()) row.reason += "; " + ruling.expired_waiver;
}

void Judge::Explain(const TensorView& golden, const TensorView& tested, const Comparison& comparison, Row& row) const {
  const StageClock::Scope explaining(clock_, Stage::kExplain);
  const Rule& rule = comparison.ruling.rule;
  if (options_.diagnose) row.diagnosis = Diagnose(golden, tested, rule, comparison.statistics);
  if (row.verdict == Verdict::kFail || row.HasOutliers()) {
    row.offenders = FirstOffenders(golden, tested, rule, comparison.statistics, options_.offenders);
  }
}

void Judge::Describe(const Tensor& tested, Row& row) const {
  const StageClock::Scope comparing(clock_, Stage::kCompare);
  row.dtype = NameOf(tested.view.type);
  row.shape = tested.view.shape;
  row.figures.emplace().tested = MeasureAlone(tested.view);
  if (Status intact = tested.CheckIntact(); !intact) row.SetError(std::move(intact.error().message));
}

}  // namespace dumpdiff
