#include "compare/symptoms/hypothesis.h"

#include <fmt/core.h>

namespace dumpdiff {
namespace {

constexpr double kEnoughExplained = 0.9;
// The share of the error that an idea must explain if it fits no parameter and leaves only noise.
constexpr double kEnoughIfNoneLeft = 0.5;

struct Fit {
  double explained;  // the share of the squared error beyond rounding
  double leftover;
};

bool HoldsForMostProbes(const Hypothesis& idea, const Evidence& evidence) {
  size_t misses = 0;
  for (const Probe& probe : evidence.probes) {
    misses += evidence.Accounts(idea.predict(probe), probe) ? 0 : 1;
    if (3 * misses > evidence.probes.size()) return false;
  }
  return true;
}

std::optional<Fit> FitOf(const Hypothesis& idea, const Evidence& evidence) {
  const double per_unit = 1 / evidence.moments.unit;
  double error_squares = 0;
  double left_squares = 0;
  double leftover = 0;
  int64_t count = 0;
  // Elements are counted as well as summed, since a few huge errors could carry a wrong idea.
  int64_t explained = 0;
  int64_t unaccounted = 0;
  for (const Probe& element : evidence.sample) {
    if (idea.only_wrong && !element.wrong) continue;
    const double predicted = idea.predict(element);
    const double size = std::abs(element.tested);
    const double error = std::abs(element.Error());
    const double left = std::abs(element.tested - predicted);
    const bool accounted = evidence.Accounts(predicted, element);
    ++count;
    unaccounted += accounted ? 0 : 1;
    explained += accounted && element.wrong && !(left > error / 2) ? 1 : 0;
    if (!std::isfinite(left + error)) continue;
    error_squares += error * per_unit * error * per_unit;
    // A region may take in a line too many, which is no reason to prefer an idea with a parameter for each line.
    leftover += element.wrong ? std::min(left / evidence.slack.At(size), 4.0) : 0;
    // A fitted idea passes the golden's own rounding on.
    const double rounding =
        evidence.rounding.At(idea.fitted > 0 ? std::max(size, std::min(error, std::abs(element.golden))) : size);
    left_squares += left > rounding ? left * per_unit * left * per_unit : 0;
  }
  const int64_t telling = explained - idea.fitted;
  if (telling <= 2 * idea.fitted || 8 * unaccounted > telling) return std::nullopt;
  const double share = left_squares == 0 ? 1 : 1 - left_squares / error_squares;
  if (!(share >= (unaccounted == 0 && idea.fitted == 0 ? kEnoughIfNoneLeft : kEnoughExplained))) return std::nullopt;
  if (std::sqrt(left_squares / static_cast<double>(count)) > 0.2 * idea.signal * per_unit) return std::nullopt;
  return Fit{share, leftover / static_cast<double>(telling + unaccounted)};
}

// The mean error that a sound kernel may leave, in units of slack.
double LeftoverOfRounding(const Evidence& evidence) {
  return evidence.slack.slope > 0 ? 0.3 * evidence.scale.LoudestNoise() / evidence.slack.slope
                                  : 0.3 / evidence.slack.base;
}

}  // namespace

bool Contest::Enter(const Hypothesis& idea) {
  if (IsSettled() || !HoldsForMostProbes(idea, evidence_)) return false;
  const std::optional<Fit> fit = FitOf(idea, evidence_);
  if (!fit) return false;
  // A later idea is less simple, so it must do far better.
  if (winner_ && 2 * fit->leftover >= leftover_) return true;
  winner_ = {idea.symptom, idea.words + ExplainedWords(fit->explained, evidence_)};
  leftover_ = fit->leftover;
  return true;
}

bool Contest::IsSettled() const { return winner_ && leftover_ <= LeftoverOfRounding(evidence_); }

std::string ExplainedWords(double share, const Evidence& evidence) {
  return fmt::format("; explains {:g}% of the error{}", std::floor(share * 1000 + 0.01) / 10,
                     evidence.sampled ? " in a sample" : "");
}

}  // namespace dumpdiff
