// When one element counts as wrong. g is the golden value, t the tested one and d = |t - g|.
#pragma once

#include "formats/core/element_type.h"

namespace dumpdiff {

enum class Formula : uint8_t {
  kMeanScaled,           // d > (|g| + |t|) * rtol / 2 + atol
  kGoldenScaled,         // d > atol + rtol * |g|
  kTestedScaledFloat32,  // d > atol + rtol * |t|, in float32 arithmetic
  kLargerOfBothFloat32,  // d > max(atol, rtol * |g|), in float32 arithmetic
  kUlp,                  // g and t are more than `atol` values of `ulp_type` apart
};

struct ElementTest {
  Formula formula = Formula::kGoldenScaled;
  double rtol = 0;
  double atol = 0;
  // The hard limit is hard_factor * tolerance + hard_offset.
  double hard_factor = 1;
  double hard_offset = 0;
  ElementType ulp_type = ElementType::kFloat32;
  bool by_modulus = false;  // the last axis holds the parts of complex numbers, and g, t and d are moduli

  bool operator==(const ElementTest&) const = default;
};

// `error` and `tolerance` are in ULP under kUlp.
struct ElementOutcome {
  double error = 0;
  double tolerance = 0;
  double needed_atol = 0;  // the least atol that accepts the element
  bool over_tolerance = false;
  bool over_hard_limit = false;
};

// `difference` is d. It is passed in because for 64-bit integers it does not follow from the rounded values.
ElementOutcome TestElement(const ElementTest& test, double golden, double tested, double difference);

// How many steps of a float type lie between two finite values; fractional for values that the type lacks.
double UlpDistance(ElementType type, double a, double b);

// Whether the type's step size does not simply double with each power of two.
bool HasIrregularSteps(ElementType type);

}  // namespace dumpdiff
