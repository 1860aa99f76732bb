#include "compare/three_way/three_way.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/measure.h"
#include "compare/three_way/harness_rule.h"
#include "compare/three_way/level_rule.h"

namespace dumpdiff {
namespace {

constexpr std::array<std::string_view, 3> kLevelNames = {"L0", "L1", "L2"};

bool IsAllNan(const TensorView& tensor) {
  return tensor.Count() > 0 && std::isnan(DecodeElement(tensor.type, tensor.data)) &&
         MeasureAlone(tensor).nans == tensor.Count();
}

}  // namespace

std::vector<std::string> LevelNames() { return {kLevelNames.begin(), kLevelNames.end()}; }

std::optional<Level> ParseLevel(std::string_view name) {
  const auto* const found = std::find(kLevelNames.begin(), kLevelNames.end(), name);
  if (found == kLevelNames.end()) return std::nullopt;
  return static_cast<Level>(found - kLevelNames.begin());
}

std::string_view NameOf(Level level) { return kLevelNames[static_cast<size_t>(level)]; }

std::string_view NameOf(ThreeWayStatus status) {
  constexpr std::array<std::string_view, 3> kNames = {"Pass", "warning", "Failed"};
  return kNames[static_cast<size_t>(status)];
}

ThreeWayStatus ThreeWayResult::Status() const {
  if (findings.empty()) return ThreeWayStatus::kPass;
  const bool failed = std::any_of(findings.begin(), findings.end(), [](const Finding& one) { return one.is_error; });
  return failed ? ThreeWayStatus::kFailed : ThreeWayStatus::kWarning;
}

std::string ThreeWayResult::Reason() const {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}{} {}: {}", text.empty() ? "" : "; ", finding.token, finding.is_error ? "error" : "warning",
                        finding.detail);
  }
  return text;
}

std::string ThreeWayResult::Tokens() const {
  std::string text;
  for (const Finding& finding : findings) {
    const bool lacks_slash = finding.token == "err_total_inf" && !finding.is_error;
    text += fmt::format(" {} {}{}", finding.token, finding.is_error ? "error" : "warning", lacks_slash ? "" : "/");
  }
  return text;
}

ThreeWayResult CompareThreeWay(const TensorView& golden, const TensorView& benchmark, const TensorView& tested,
                               ElementType precision, std::optional<Level> level) {
  const bool harness_has_thresholds = IsFloat(precision) && BytesOf(precision) > 1;
  ThreeWayResult result = !level && harness_has_thresholds
                              ? ApplyHarnessRule(golden, benchmark, tested, precision)
                              : ApplyLevelRule(golden, benchmark, tested, precision, level.value_or(Level::kL0));
  // A benchmark that is just as broken is no excuse.
  if (result.Status() != ThreeWayStatus::kFailed && IsAllNan(tested)) {
    result.findings.push_back({"all_nan", true, "every element is NaN"});
  }
  return result;
}

}  // namespace dumpdiff
