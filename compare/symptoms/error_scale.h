// What counts as rounding, for a pair of tensors.
#pragma once

#include "compare/rules/rule.h"
#include "compare/simd/marking_kernel.h"

namespace dumpdiff {

class ErrorScale {
 public:
  ErrorScale(ElementType golden, ElementType tested, const Rule& rule, const Totals& totals);

  ElementType CoarserType() const { return type_; }
  double Epsilon() const { return epsilon_; }
  // The step between the type's smallest values.
  double LeastStep() const { return least_step_; }
  double GoldenRms() const { return golden_rms_; }
  double GoldenExtreme() const { return golden_extreme_; }

  // Two steps of the type, and one at the tensor's typical size, since cancellation leaves errors of that order.
  double Rounding(double size) const { return epsilon_ * (2 * size + golden_rms_) + least_step_; }

  // RMS errors as shares of the values. Rounding adds up to no more than the first, and the second is far beyond it.
  // Wide types get more steps, because sums of thousands of terms are made in them.
  double LoudestNoise() const { return epsilon_ * (IsWide() ? 32 : BytesOf(type_) == 2 ? 2 : 0.5); }
  double FarBeyondRounding() const { return epsilon_ * (IsWide() ? 256 : BytesOf(type_) == 2 ? 3 : 1); }
  // The most that rounding does to one element among values whose RMS is `rms`.
  double NoisePeak(double size, double rms) const {
    return IsFloat(type_) ? 4 * LoudestNoise() * (size + rms) + 4 * least_step_ : 1;
  }

  // Marks what is beyond rounding, and either over the tolerance or not dwarfed by the tensor's largest error.
  ErrorLimit Significant() const;
  // Also marks small values that are far from right, which is all that a fault does to most of a softmax.
  ErrorLimit SignificantOrFaint() const;
  // Leaves out what the largest error dwarfs, even if it is over the tolerance.
  ErrorLimit Loud() const;

 private:
  bool IsWide() const { return BytesOf(type_) > 2; }

  ElementType type_;
  double epsilon_;
  double least_step_;
  double golden_rms_;
  double golden_extreme_;
  double largest_error_;
  ErrorLimit::Line tolerance_;
};

}  // namespace dumpdiff
