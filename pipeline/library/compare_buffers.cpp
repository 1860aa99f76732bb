#include <fmt/format.h>

#include <algorithm>

#include "dumpdiff/dumpdiff.h"
#include "pipeline/judge/advice.h"
#include "pipeline/judge/judge.h"
#include "pipeline/library/arguments.h"

namespace dumpdiff {
namespace {

constexpr size_t kMaxWorstElements = 10000;

std::string LimitsText(const Rule& rule) {
  if (rule.name == "exact") return "rule exact";
  if (rule.test.formula == Formula::kUlp) return fmt::format("rule {}, {:g} ULP", rule.name, rule.test.atol);
  return fmt::format("rule {}, rtol {:g}, atol {:g}", rule.name, rule.test.rtol, rule.test.atol);
}

std::string FindingsText(const CompareResult& result, const Rule& rule, const TensorView& golden,
                         const TensorView& tested) {
  std::string text =
      fmt::format("{} {} {} ({})", NameOf(tested.type), ShapeText(tested.shape),
                  result.passed ? "is close to the golden" : "differs from the golden", LimitsText(rule));
  if (!result.passed) text += ": " + result.reason;
  if (!result.symptom.empty()) text += "\nSymptom: " + result.symptom;
  if (!result.symptom_detail.empty()) text += ": " + result.symptom_detail;
  if (!result.where.empty()) text += "\nWhere: " + result.where;
  if (!result.worst.empty()) text += "\nWorst elements:";
  for (const WrongElement& element : result.worst) {
    text += fmt::format("\n  {} golden {}, tested {}, error {:.6g}, tolerance {:.3g}",
                        ShapeText(ShapeOf(element.index)), StoredValueText(element.golden, golden.type),
                        StoredValueText(element.tested, tested.type), element.error, element.tolerance);
  }
  return text;
}

CompareResult ResultOf(const Judgement& judgement) {
  const Figures& figures = *judgement.figures;
  CompareResult result{.passed = judgement.verdict == Verdict::kPass,
                       .reason = judgement.verdict == Verdict::kPass ? "" : judgement.reason,
                       .total = figures.total,
                       .warn = figures.warn,
                       .fail = figures.fail,
                       .nonfinite = figures.nonfinite,
                       .mae = figures.Mae(),
                       .mre = figures.Mre(),
                       .rmse = figures.Rmse(),
                       .cosine = figures.Cosine()};
  if (figures.FinitePairs() > 0) result.max_abs = static_cast<double>(figures.max_abs);
  result.needed_tolerance = judgement.needed_tolerance;
  result.symptom = NameOf(judgement.diagnosis.symptom);
  result.symptom_detail = judgement.diagnosis.detail;
  result.where = judgement.WhereText();
  result.weak = judgement.weak;
  return result;
}

}  // namespace

CompareResult v1::Compare(const Buffer& golden, const Buffer& tested, const CompareOptions& options) {
  const Pair pair{.golden = CheckedTensor(golden), .tested = CheckedTensor(tested)};
  const TensorView& golden_view = pair.golden->view;
  const TensorView& tested_view = pair.tested->view;
  StageClock untimed;
  const Judge judge({.rule = CheckedRuleChoice(options), .offenders = 0}, untimed);
  if (golden_view.shape != tested_view.shape) {
    const std::string reason = fmt::format("the shapes differ: golden {}, tested {}", ShapeText(golden_view.shape),
                                           ShapeText(tested_view.shape));
    return {.reason = reason, .message = reason};
  }
  const Decision decision = judge.Decide(pair);
  const Rule& rule = decision.comparison->ruling.rule;
  const Statistics& statistics = decision.comparison->statistics;
  CompareResult result = ResultOf(decision.judgement);
  if (!result.passed || statistics.warn > 0) {
    const size_t limit = std::min(options.worst, kMaxWorstElements);
    for (const Offender& offender : WorstOffenders(golden_view, tested_view, rule, statistics, limit)) {
      const Shape index = CoordinatesOf(offender.flat_index, tested_view.shape);
      result.worst.push_back({{index.begin(), index.end()},
                              offender.golden,
                              offender.tested,
                              static_cast<double>(offender.error),
                              offender.tolerance});
    }
  }
  result.message = FindingsText(result, rule, golden_view, tested_view);
  if (result.weak) result.message += "\nThis is " + decision.judgement.reason;
  if (result.needed_tolerance) result.message += "\nTolerance: " + rule.NeededToleranceText(statistics);
  return result;
}

}  // namespace dumpdiff
