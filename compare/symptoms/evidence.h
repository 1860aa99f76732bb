// What one look at a wrong tensor yields, from which ideas about its error are drawn and against which they are tested.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "compare/rules/rule.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Which errors count.
class ErrorScale {
 public:
  ErrorScale(ElementType golden, ElementType tested, const Rule& rule, const Totals& totals);

  ElementType CoarserType() const { return type_; }
  double Epsilon() const { return epsilon_; }
  double GoldenRms() const { return golden_rms_; }

  // Two steps of the type, and one at the tensor's typical size, since cancellation leaves errors of that order.
  double Rounding(double golden, double tested) const {
    return 2 * epsilon_ * std::max(std::abs(golden), std::abs(tested)) + least_rounding_;
  }
  // Beyond rounding, and either over the tolerance or among the tensor's large errors.
  double Significant(double golden, double tested) const {
    return std::max(Rounding(golden, tested), std::min(atol_ + rtol_ * std::abs(golden), large_error_));
  }

 private:
  ElementType type_;
  double epsilon_;
  double golden_rms_;
  double least_rounding_;
  double atol_;
  double rtol_;
  double large_error_;
};

struct Probe {
  int64_t index;
  double golden;
  double tested;
};

struct Evidence {
  const TensorView& golden;
  const TensorView& tested;
  const Statistics& statistics;
  ErrorScale scale;
  std::vector<FlatRange> ranges;  // what is looked at: everything, or a sample of a large tensor
  bool sampled = false;
  double unit = 1;  // errors are divided by this before they are squared, so that no sum overflows

  std::vector<Probe> probes;  // significantly wrong elements, evenly spread among them
  int64_t pairs = 0;          // with a finite difference
  int64_t significant = 0;
  int64_t significant_runs = 0;  // of neighbours in row-major order
  double beyond_rounding = 0;    // the sum of squared errors that are more than rounding
  double in_significant = 0;     // the same for significant ones
  double error_sum = 0;          // signed
  double error_times_golden = 0;
  double golden_squares = 0;
};

Evidence GatherEvidence(const TensorView& golden, const TensorView& tested, const Statistics& statistics,
                        const ErrorScale& scale);

// NaN equals NaN here.
inline bool SameValue(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace dumpdiff
