#include "compare/complex_modulus.h"

#include "compare/value_walk.h"

namespace dumpdiff {

Complex ComplexAround(const TensorView& view, int64_t flat_index) {
  const int64_t real = flat_index - flat_index % 2;
  return {DecodeElement(view.type, view.Element(real)), DecodeElement(view.type, view.Element(real + 1))};
}

ElementOutcome TestComplex(const ElementTest& test, Complex golden, Complex tested) {
  if (IsNan(golden) && IsNan(tested)) return {};
  const double distance = std::abs(tested - golden);
  if (std::isfinite(distance)) return TestElement(test, std::abs(golden), std::abs(tested), distance);
  // Beside an infinity, nothing but equality is close.
  return {.error = HUGE_VAL, .needed_atol = 0, .over_tolerance = true, .over_hard_limit = true};
}

void RecountByModulus(const TensorView& golden, const TensorView& tested, const ElementTest& test,
                      Statistics& statistics) {
  if (statistics.max_abs == 0 && statistics.nonfinite == 0) return;
  statistics.warn = statistics.fail = statistics.both_nan = statistics.same_infinity = 0;
  statistics.needed_atol = 0;
  statistics.offending_ranges = {{0, golden.Count()}};
  double largest = 0;
  WalkAlignedValues(golden, tested, statistics.offending_ranges, [&](const ValueBlock& block) {
    for (size_t real = 0; real + 1 < block.golden.size(); real += 2) {
      const Complex g(block.golden[real], block.golden[real + 1]);
      const Complex t(block.tested[real], block.tested[real + 1]);
      // The sum of the parts bounds the modulus, which is slow to compute.
      const double most = std::abs(t.real() - g.real()) + std::abs(t.imag() - g.imag());
      if (most <= largest && most <= test.atol + test.rtol * std::max(std::abs(g.real()), std::abs(g.imag()))) continue;
      const ElementOutcome outcome = TestComplex(test, g, t);
      if (std::isfinite(outcome.error)) largest = std::max(largest, outcome.error);
      for (const size_t part : {real, real + 1}) {
        if (std::isfinite(block.tested[part] - block.golden[part])) {
          if (block.tested[part] != block.golden[part]) CountOutcome(outcome, statistics);
        } else if (IsNan(g) && IsNan(t)) {
          ++statistics.both_nan;
        } else if (block.tested[part] == block.golden[part]) {
          ++statistics.same_infinity;
        }
      }
    }
    return true;
  });
  statistics.max_abs = std::max<Wide>(statistics.max_abs, largest);
}

}  // namespace dumpdiff
