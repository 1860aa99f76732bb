// What one look at a wrong region yields, from which ideas about its error are drawn and against which they are tested.
#pragma once

#include "compare/symptoms/error_scale.h"
#include "compare/symptoms/locate.h"
#include "compare/symptoms/sampling.h"

namespace dumpdiff {

// Of a sample's pairs with a finite difference. Values are divided by `unit` first, so that no square overflows.
struct Moments {
  double unit = 1;
  double count = 0;
  double golden_mean = 0;
  double error_mean = 0;
  double golden_variance = 0;
  double error_variance = 0;
  double covariance = 0;  // of golden and error
  double tested_abs_mean = 0;

  double TestedMean() const { return golden_mean + error_mean; }
  double TestedVariance() const { return std::max(golden_variance + 2 * covariance + error_variance, 0.0); }
  // Of golden and tested; 0 if either is constant.
  double Correlation() const;
  // These three are in the values' own unit.
  double GoldenRms() const { return unit * std::sqrt(golden_variance + golden_mean * golden_mean); }
  double TestedRms() const { return unit * std::sqrt(TestedVariance() + TestedMean() * TestedMean()); }
  double ErrorRms() const { return unit * std::sqrt(error_variance + error_mean * error_mean); }
};

struct Evidence {
  const TensorView& golden;
  const TensorView& tested;
  const Statistics& statistics;  // of the whole tensor
  const ErrorScale& scale;
  Location location;

  // The first `even` elements stand for the region, and have finite differences. The others are all wrong: they are
  // non-finite, or were added because the even ones have too few.
  std::vector<Probe> sample;
  size_t even = 0;
  bool sampled = false;       // rather than the whole region
  std::vector<Probe> probes;  // a few wrong elements in order, chosen apart from the sample and its grid
  Moments moments;            // of the even ones
  double typical = 0;         // the size of their tested values
  ErrorLimit::Line rounding;  // what the type's rounding does to a tested value of the region
  ErrorLimit::Line slack;     // how far a sound kernel's value may be from a right prediction

  std::span<const Probe> Even() const { return std::span(sample).first(even); }
  bool IsEverywhere() const { return 10 * VolumeOf(location.region) > 9 * statistics.total; }
  // The RMS error in the region as a share of its values, or of the tensor's typical ones if those are larger.
  double ErrorShare() const;
  // Whether a prediction accounts for an element.
  bool Accounts(double predicted, const Probe& element) const {
    const double left = std::abs(element.tested - predicted);
    if (!std::isfinite(left)) return SameValue(predicted, element.tested);
    const double error = std::abs(element.Error());
    return left <= slack.At(std::abs(element.tested)) + (std::isfinite(error) ? 0.02 * error : 0);
  }
};

// The mask has a wrong element.
Evidence GatherEvidence(const TensorView& golden, const TensorView& tested, const Statistics& statistics,
                        const ErrorScale& scale, const WrongMask& mask);

// The negative logarithm of the chance that a value of the golden, taken at random, accounts for a wrong element. It
// is small for flags and for tensors that are mostly zero, where any idea of misplaced values fits many elements.
double SurpriseOfAMatch(const Evidence& evidence);

}  // namespace dumpdiff
