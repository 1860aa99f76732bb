#include "compare/rules/rule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "compare/rules/allclose_rule.h"
#include "compare/rules/attention_rule.h"
#include "compare/rules/cann_rule.h"
#include "compare/rules/exact_rule.h"
#include "compare/rules/pypto_rule.h"
#include "compare/rules/ulp_rule.h"

namespace dumpdiff {
namespace {

struct RuleMaker {
  std::string_view name;
  Rule (*make)(const RuleChoice& choice, ElementType golden, ElementType tested);
  bool takes_tolerances = true;
};

constexpr std::array kRuleMakers = {
    RuleMaker{"pypto", MakePyptoRule},        RuleMaker{"allclose", MakeAllcloseRule},
    RuleMaker{"exact", MakeExactRule, false}, RuleMaker{"ulp", MakeUlpRule, false},
    RuleMaker{"cann", MakeCannRule},          RuleMaker{"fa-v1", MakeAttentionV1Rule},
    RuleMaker{"fa-v2", MakeAttentionV2Rule},
};

double RoundedUpToThreeDigits(double value) {
  const auto three_digits = [](double exact) { return std::strtod(fmt::format("{:.2e}", exact).c_str(), nullptr); };
  const double nearest = three_digits(value);
  return nearest >= value ? nearest : three_digits(nearest + std::pow(10.0, std::floor(std::log10(value)) - 2));
}

}  // namespace

int64_t Rule::WrongNonFinite(const Totals& totals) const {
  return totals.nonfinite - (match.infinities ? totals.same_infinity : 0) - (match.nans ? totals.both_nan : 0);
}

std::optional<double> Rule::NeededTolerance(const Totals& totals) const {
  const bool fixed_hard_limit_broken = test.hard_factor == 0 && totals.fail > 0;
  if (totals.warn == 0 || WrongNonFinite(totals) > 0 || fixed_hard_limit_broken) return std::nullopt;
  if (test.formula == Formula::kUlp) return std::ceil(totals.needed_atol);
  // The vector kernel's figure went through float32.
  return RoundedUpToThreeDigits(test.rtol == 0 ? static_cast<double>(totals.max_abs) : totals.needed_atol * (1 + 1e-6));
}

std::string Rule::NeededToleranceText(const Totals& totals) const {
  const std::optional<double> needed = NeededTolerance(totals);
  if (!needed) return "";
  if (test.formula == Formula::kUlp || name == "ulp") return fmt::format("{} ULP would pass", *needed);
  if (name == "exact") return fmt::format("allclose with atol {} would pass", *needed);
  return fmt::format("atol {} would pass{}", *needed, test.rtol == 0 ? "" : fmt::format(" at rtol {}", test.rtol));
}

std::string ContradictionIn(const RuleChoice& choice) {
  if (choice.ulp && choice.name != "ulp") return fmt::format("the rule '{}' takes no ulp", choice.name);
  for (const RuleMaker& maker : kRuleMakers) {
    if (maker.name != choice.name) continue;
    const bool ignored = !maker.takes_tolerances && (choice.rtol || choice.atol);
    return ignored ? fmt::format("the rule '{}' takes no rtol or atol", choice.name) : "";
  }
  return fmt::format("there is no rule named '{}'; there are {}", choice.name, fmt::join(RuleNames(), ", "));
}

std::vector<std::string> RuleNames() {
  std::vector<std::string> names;
  names.reserve(kRuleMakers.size());
  for (const RuleMaker& maker : kRuleMakers) names.emplace_back(maker.name);
  return names;
}

Rule ResolveRule(const RuleChoice& choice, ElementType golden, ElementType tested) {
  for (const RuleMaker& maker : kRuleMakers) {
    if (maker.name != choice.name) continue;
    Rule rule = maker.make(choice, golden, tested);
    rule.name = maker.name;
    rule.precision = CoarserOf(golden, tested);
    rule.match = {choice.equal_inf.value_or(rule.match.infinities), choice.equal_nan.value_or(rule.match.nans)};
    return rule;
  }
  throw std::invalid_argument(fmt::format("there is no rule named '{}'", choice.name));
}

}  // namespace dumpdiff
