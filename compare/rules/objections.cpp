#include "compare/rules/objections.h"

#include <fmt/core.h>

namespace dumpdiff {

std::string ObjectionBeyond(int64_t allowed, const Rule& rule, const Totals& totals) {
  std::string objection;
  if (totals.warn > allowed) {
    const bool exact = rule.test.rtol == 0 && rule.test.atol == 0;
    objection = fmt::format("{} of {} elements {}", totals.warn, totals.total, exact ? "differ" : "over the tolerance");
    if (allowed > 0) objection += fmt::format(" ({} allowed)", allowed);
  }
  const int64_t nonfinite = rule.WrongNonFinite(totals);
  if (nonfinite == 0) return objection;
  const bool only_shared_nans = !rule.match.nans && nonfinite == totals.both_nan;
  return JoinObjections(
      std::move(objection),
      fmt::format("{} with {}", nonfinite, only_shared_nans ? "NaN on both sides" : "a non-finite difference"));
}

std::string ObjectionToAny(const Rule& rule, const Totals& totals) { return ObjectionBeyond(0, rule, totals); }

std::string JoinObjections(std::string first, std::string_view second) {
  if (!first.empty() && !second.empty()) first += "; ";
  return first += second;
}

}  // namespace dumpdiff
