#include "compare/symptoms/error_scale.h"

namespace dumpdiff {

ErrorScale::ErrorScale(ElementType golden, ElementType tested, const Rule& rule, const Totals& totals)
    : type_(IsFloat(tested) ? CoarserOf(rule.precision, CoarserOf(golden, tested)) : tested),
      epsilon_(std::min(EpsilonOf(type_), 0.125)),  // or no error of a 2-bit fraction would be more than rounding
      least_step_(std::ldexp(epsilon_, InfoOf(type_).least_exponent)),
      golden_rms_(static_cast<double>(std::sqrt(totals.golden_squares / std::max<int64_t>(totals.FinitePairs(), 1)))),
      golden_extreme_(totals.golden.finite > 0 ? static_cast<double>(std::max(-totals.golden.min, totals.golden.max))
                                               : 0),
      largest_error_(static_cast<double>(totals.max_abs)),
      tolerance_(rule.test.formula == Formula::kUlp ? ErrorLimit::Line{rule.test.atol * epsilon_, 0}
                                                    : ErrorLimit::Line{rule.test.rtol, rule.test.atol}) {}

ErrorLimit ErrorScale::Significant() const {
  constexpr double kDwarfed = 128;
  const double peak = 4 * LoudestNoise();
  ErrorLimit limit{{2 * epsilon_, Rounding(0)},
                   {std::max(tolerance_.slope, peak), std::max(tolerance_.base, peak * golden_rms_)},
                   largest_error_ / kDwarfed};
  // Beside gross errors, integers that are one off were rounded the other way.
  if (!IsFloat(type_)) limit.floor.base = largest_error_ >= 8 ? 1 : 0;
  return limit;
}

ErrorLimit ErrorScale::SignificantOrFaint() const {
  ErrorLimit limit = Significant();
  limit.ceiling = {std::max(8 * epsilon_, 1.0 / 256), 2 * least_step_};
  return limit;
}

ErrorLimit ErrorScale::Loud() const {
  ErrorLimit limit = Significant();
  limit.tolerated = {0, HUGE_VAL};
  return limit;
}

}  // namespace dumpdiff
