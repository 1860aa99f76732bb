#include "pipeline/cases/three_way_judge.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/text/csv_writer.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// JSON has no number for NaN or infinity.
nlohmann::ordered_json FigureJson(double value) {
  if (!std::isfinite(value)) return NumberText(value);
  if (std::abs(value) < 0x1p53 && value == std::floor(value)) return static_cast<int64_t>(value);
  return value;
}

}  // namespace

bool CheckShape(const Tensor& golden, const Tensor& side, const Tensor& tested, const Ruling& ruling,
                const Judge& judge, Row& row) {
  if (side.view.shape == golden.view.shape) return true;
  judge.Describe(tested, row);
  if (row.verdict == Verdict::kError) return false;
  Judge::Reject(fmt::format("shapes differ: the golden is {} and the {} is {}", ShapeText(golden.view.shape),
                            &side == &tested ? "tested tensor" : "benchmark", ShapeText(side.view.shape)),
                ruling, row);
  return false;
}

std::optional<ThreeWayResult> JudgeThreeWay(const Tensor& golden, const Tensor& benchmark, const Tensor& tested,
                                            const ThreeWayChoice& choice, const Judge& judge, Row& row) {
  const ElementType precision = choice.precision.value_or(tested.view.type);
  const Ruling ruling =
      judge.RulingFor({row.name, choice.symbol}, choice.precision.value_or(golden.view.type), precision);
  if (!CheckShape(golden, tested, tested, ruling, judge, row) ||
      !CheckShape(golden, benchmark, tested, ruling, judge, row)) {
    return std::nullopt;
  }

  const StageClock::Scope comparing(judge.Clock(), Stage::kCompare);
  ThreeWayResult result = CompareThreeWay(golden.view, benchmark.view, tested.view, precision, choice.level);
  judge.Compare(golden, tested, ruling, row);
  if (Status intact = benchmark.CheckIntact(); !intact) row.SetError(std::move(intact.error().message));
  if (row.verdict == Verdict::kError) return std::nullopt;

  const bool failed = result.Status() == ThreeWayStatus::kFailed;
  if (!failed && row.verdict == Verdict::kFail) {
    // What the two-way rule objects to, the benchmark does too.
    row.diagnosis = {};
    row.offenders.clear();
  }
  row.verdict = Verdict::kPass;
  row.reason = result.Reason();
  row.waived.clear();
  if (failed) Judge::Reject(result.Reason(), ruling, row);
  row.rule = result.rule;
  row.needed_tolerance.reset();
  return result;
}

void ThreeWayLog::Add(const std::string& run, const std::string& name, ThreeWayResult result) {
  const std::lock_guard lock(mutex_);
  results_.emplace(std::pair(run, name), std::move(result));
}

void ThreeWayLog::AddTo(Outcome& outcome) const {
  if (results_.empty()) return;
  auto items = nlohmann::ordered_json::array();
  for (const auto& [where, result] : results_) {
    nlohmann::ordered_json item = {{"run", Printable(where.first)},
                                   {"name", Printable(where.second)},
                                   {"rule", result.rule},
                                   {"status", NameOf(result.Status())},
                                   {"reason", result.Tokens()}};
    for (const SideFigure& figure : result.figures) {
      item["tested"][std::string(figure.name)] = FigureJson(figure.tested);
      item["benchmark"][std::string(figure.name)] = FigureJson(figure.benchmark);
    }
    items.push_back(std::move(item));
  }
  outcome.extra.emplace_back("three_way", items.dump());
}

}  // namespace dumpdiff
