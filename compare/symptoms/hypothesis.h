// An idea of what the kernel did, put as a prediction of each tested element and judged by the error that it leaves.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compare/symptoms/evidence.h"
#include "compare/symptoms/symptom.h"

namespace dumpdiff {

struct Hypothesis {
  Symptom symptom;
  std::string words;  // "the last 4 of 16 rows are zero"
  std::function<double(const Probe&)> predict;
  int64_t fitted = 0;       // how many of its parameters were fitted to the errors; each explains one element anyway
  bool only_wrong = false;  // it says what the wrong elements hold, but not why the others are right
  // The RMS of the part of a fitted prediction that follows the golden. If what is left is not far less, the golden has
  // nothing to do with it.
  double signal = HUGE_VAL;
};

// Tries ideas from the simplest on, and keeps the best of those that hold.
class Contest {
 public:
  explicit Contest(const Evidence& evidence) : evidence_(evidence) {}

  // Returns whether the idea holds.
  bool Enter(const Hypothesis& idea);
  // Whether the winner leaves only rounding, so that no later idea can beat it.
  bool IsSettled() const;
  // Takes over from a contest about the same elements under other indices.
  void Adopt(const Contest& other) {
    winner_ = other.winner_;
    leftover_ = other.leftover_;
  }
  const std::optional<Diagnosis>& Winner() const { return winner_; }

 private:
  const Evidence& evidence_;
  std::optional<Diagnosis> winner_;
  double leftover_ = 0;  // the winner's mean error, in units of slack
};

// Each of these enters its ideas.
void TryConstants(const Evidence& evidence, Contest& contest);      // zeros, a fill value, saturation
void TryLinearChanges(const Evidence& evidence, Contest& contest);  // negation, a factor, an offset, both
void TryWrongTypes(const Evidence& evidence, Contest& contest);     // wrapping, bits of another type
void TryMisplacements(const Evidence& evidence, Contest& contest);  // the golden's own values in other places
void TryChangesByAxis(const Evidence& evidence, Contest& contest);  // a factor or offset for each row or column
void TryScatteredConstants(const Evidence& evidence, Contest& contest);

// The most of the squared error that a factor or offset for each row or column explains, beyond what chance would.
double ShareExplainedByAxes(const Evidence& evidence);

// How much a fit should listen to an element: rounding is larger where the values are.
inline double WeightOf(const Probe& element, const Evidence& evidence) {
  const double closeness = evidence.slack.At(evidence.moments.unit) / evidence.slack.At(std::abs(element.tested));
  return std::min(closeness * closeness, 1e100);
}

// "; explains 99.8% of the error"
std::string ExplainedWords(double share, const Evidence& evidence);

}  // namespace dumpdiff
