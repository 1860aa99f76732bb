#include <fmt/format.h>

#include <algorithm>

#include "compare/measure.h"
#include "compare/offenders.h"
#include "compare/symptoms/diagnose.h"
#include "dumpdiff/dumpdiff.h"
#include "formats/text/csv_writer.h"
#include "pipeline/library/arguments.h"

namespace dumpdiff {
namespace {

constexpr size_t kMaxWorstElements = 10000;

// With no more digits than tell the values of the type apart.
std::string StoredValueText(Wide value, ElementType type) {
  if (type == ElementType::kFloat64 || !IsFloat(type)) return NumberText(value);
  return fmt::format("{}", static_cast<float>(value));
}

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
  if (!result.worst.empty()) text += "\nWorst elements:";
  for (const WrongElement& element : result.worst) {
    text += fmt::format("\n  {} golden {}, tested {}, error {:.6g}, tolerance {:.3g}", ShapeText(element.index),
                        StoredValueText(element.golden, golden.type), StoredValueText(element.tested, tested.type),
                        element.error, element.tolerance);
  }
  return text;
}

CompareResult ResultOf(const Rule& rule, const Statistics& statistics) {
  CompareResult result{.reason = rule.Objection(statistics),
                       .total = statistics.total,
                       .warn = statistics.warn,
                       .fail = statistics.fail,
                       .nonfinite = statistics.nonfinite,
                       .mae = statistics.Mae(),
                       .mre = statistics.Mre(),
                       .rmse = statistics.Rmse(),
                       .cosine = statistics.Cosine()};
  result.passed = result.reason.empty();
  if (statistics.FinitePairs() > 0) result.max_abs = static_cast<double>(statistics.max_abs);
  if (!result.passed) result.needed_tolerance = rule.NeededTolerance(statistics);
  return result;
}

}  // namespace

CompareResult v1::Compare(const Buffer& golden, const Buffer& tested, const CompareOptions& options) {
  const TensorView golden_view = CheckedView(golden);
  const TensorView tested_view = CheckedView(tested);
  const Rule rule = ResolveRule(CheckedRuleChoice(options), golden_view.type, tested_view.type);
  if (golden.shape != tested.shape) {
    const std::string reason =
        fmt::format("the shapes differ: golden {}, tested {}", ShapeText(golden.shape), ShapeText(tested.shape));
    return {.reason = reason, .message = reason};
  }
  const Statistics statistics = Measure(golden_view, tested_view, rule.test);
  CompareResult result = ResultOf(rule, statistics);
  Diagnosis diagnosis = Diagnose(golden_view, tested_view, rule, statistics);
  result.symptom = NameOf(diagnosis.symptom);
  result.symptom_detail = std::move(diagnosis.detail);
  if (!result.passed || statistics.warn > 0) {
    const size_t limit = std::min(options.worst, kMaxWorstElements);
    for (const Offender& offender : WorstOffenders(golden_view, tested_view, rule, statistics, limit)) {
      result.worst.push_back({CoordinatesOf(offender.flat_index, tested.shape), offender.golden, offender.tested,
                              static_cast<double>(offender.error), offender.tolerance});
    }
  }
  result.message = FindingsText(result, rule, golden_view, tested_view);
  if (result.needed_tolerance) result.message += "\nTolerance: " + rule.NeededToleranceText(statistics);
  return result;
}

}  // namespace dumpdiff
