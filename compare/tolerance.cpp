#include "compare/tolerance.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <vector>

#include "formats/core/element_codec.h"

namespace dumpdiff {
namespace {

std::vector<float> SortedMagnitudes(ElementType type) {
  std::vector<float> values;
  for (const float value : ByteValues(type)) {
    if (std::isfinite(value)) values.push_back(std::abs(value));
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

// How many values of the type lie in (0, magnitude].
Wide StepsFromZero(ElementType type, double magnitude) {
  if (HasIrregularSteps(type)) {
    static const std::vector<float> kHiFloat8 = SortedMagnitudes(ElementType::kHiFloat8);
    static const std::vector<float> kE1M2 = SortedMagnitudes(ElementType::kFloat4E1M2);
    const std::vector<float>& values = type == ElementType::kHiFloat8 ? kHiFloat8 : kE1M2;
    const auto below = std::upper_bound(values.begin() + 1, values.end() - 1, magnitude) - 1;
    return static_cast<double>(below - values.begin()) + (magnitude - below[0]) / (below[1] - below[0]);
  }
  const TypeInfo& info = InfoOf(type);
  const int exponent = std::max(std::ilogb(magnitude), info.least_exponent);
  const Wide in_earlier_binades = std::ldexp(static_cast<double>(exponent - info.least_exponent), info.fraction_bits);
  return in_earlier_binades + std::ldexp(magnitude, info.fraction_bits - exponent);
}

}  // namespace

bool HasIrregularSteps(ElementType type) { return type == ElementType::kHiFloat8 || type == ElementType::kFloat4E1M2; }

double UlpDistance(ElementType type, double a, double b) {
  if (a == b) return 0;
  const Wide steps_a = StepsFromZero(type, std::abs(a));
  const Wide steps_b = StepsFromZero(type, std::abs(b));
  return static_cast<double>(std::signbit(a) == std::signbit(b) ? std::abs(steps_a - steps_b) : steps_a + steps_b);
}

ElementOutcome TestElement(const ElementTest& test, double golden, double tested, double difference) {
  // Beyond float32's range both the error and the tolerance would be infinite, and every element would pass.
  const bool fits_float32 = std::max({std::abs(golden), std::abs(tested), difference}) <= FLT_MAX;
  const auto narrow = [=](double value) -> double { return fits_float32 ? static_cast<float>(value) : value; };
  ElementOutcome outcome{.error = difference, .tolerance = test.atol};
  double scaled_part = 0;
  switch (test.formula) {
    case Formula::kMeanScaled:
      scaled_part = (std::abs(golden) + std::abs(tested)) * test.rtol / 2;
      outcome.tolerance += scaled_part;
      break;
    case Formula::kGoldenScaled:
      scaled_part = test.rtol * std::abs(golden);
      outcome.tolerance += scaled_part;
      break;
    case Formula::kTestedScaledFloat32:
      outcome.error = narrow(difference);
      scaled_part = narrow(narrow(test.rtol) * std::abs(narrow(tested)));
      outcome.tolerance = narrow(narrow(test.atol) + scaled_part);
      break;
    case Formula::kLargerOfBothFloat32:
      outcome.error = narrow(difference);
      outcome.tolerance = std::max(narrow(test.atol), narrow(narrow(test.rtol) * std::abs(narrow(golden))));
      break;
    case Formula::kUlp:
      if (std::isfinite(difference)) outcome.error = UlpDistance(test.ulp_type, golden, tested);
      break;
  }
  outcome.needed_atol = outcome.error - scaled_part;
  outcome.over_tolerance = outcome.error > outcome.tolerance;
  outcome.over_hard_limit = outcome.error > outcome.tolerance * test.hard_factor + test.hard_offset;
  return outcome;
}

}  // namespace dumpdiff
