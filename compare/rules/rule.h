// A rule tests each element, and then judges the tensor by the counts.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/statistics.h"
#include "compare/tolerance.h"

namespace dumpdiff {

// Which non-finite values are right when both sides have the same.
struct NonFiniteMatch {
  bool infinities = false;
  bool nans = false;

  bool operator==(const NonFiniteMatch&) const = default;
};

// What the user asked for. What is unset takes the rule's default for the types at hand.
struct RuleChoice {
  std::string name = "pypto";
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<double> ulp;
  std::optional<bool> equal_inf;
  std::optional<bool> equal_nan;
};

struct Rule {
  std::string_view name;
  ElementTest test;
  NonFiniteMatch match;
  // Why the tensor fails; empty if it passes.
  std::string (*objection)(const Rule&, const Totals&) = nullptr;
  // The coarser of the types that it was resolved for. The values may be stored in a finer one.
  ElementType precision = ElementType::kFloat64;

  std::string Objection(const Totals& totals) const { return objection(*this, totals); }
  // The pairs with a non-finite difference that this rule does not accept.
  int64_t WrongNonFinite(const Totals& totals) const;
  // The atol (under `ulp`, the number of ULP) with which every element would be within the tolerance, rounded up to
  // three digits. Nothing where no tolerance would help.
  std::optional<double> NeededTolerance(const Totals& totals) const;
  // The same in words, such as "atol 0.0123 would pass at rtol 0.001" or "3 ULP would pass"; else empty.
  std::string NeededToleranceText(const Totals& totals) const;
};

// Why the choice cannot be meant: an unknown rule, or a setting that its rule would ignore. Empty if it is sound.
std::string ContradictionIn(const RuleChoice& choice);

std::vector<std::string> RuleNames();

// Throws std::invalid_argument for a name that is not in RuleNames().
Rule ResolveRule(const RuleChoice& choice, ElementType golden, ElementType tested);

}  // namespace dumpdiff
