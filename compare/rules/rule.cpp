#include "compare/rules/rule.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "compare/rules/pypto_rule.h"

namespace dumpdiff {
namespace {

struct RuleMaker {
  std::string_view name;
  Rule (*make)(const RuleChoice& choice, ElementType golden, ElementType tested);
};

constexpr std::array kRuleMakers = {
    RuleMaker{"pypto", MakePyptoRule},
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
    rule.match = {choice.equal_inf.value_or(rule.match.infinities), choice.equal_nan.value_or(rule.match.nans)};
    return rule;
  }
  throw std::invalid_argument(fmt::format("there is no rule named '{}'", choice.name));
}

}  // namespace dumpdiff
