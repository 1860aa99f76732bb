// An idea of what the kernel did, put as a prediction of each tested element and judged by the error that it leaves.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compare/symptoms/evidence.h"
#include "compare/symptoms/symptom.h"

namespace dumpdiff {

struct Hypothesis {
  Symptom symptom;
  std::string words;  // "the last 4 of 16 rows are zero"
  std::function<double(const Probe&)> predict;
  bool fitted = false;  // its parameter was fitted to the errors, so that it always explains some of them
};

struct Fit {
  double explained;  // the share of the squared error beyond rounding
  double residual;   // all squared error left, for choosing between ideas
};

// Nothing if the idea does not hold.
std::optional<Fit> TestHypothesis(const Hypothesis& hypothesis, const Evidence& evidence);

// Whether a prediction accounts for a wrong element.
bool Accounts(double predicted, const Probe& element, const ErrorScale& scale);

// Zero tails, scaling, negation, an offset and saturation.
std::vector<Hypothesis> ValueHypotheses(const Evidence& evidence);

// Swapped axes, NZ order and shifts.
std::vector<Hypothesis> LayoutHypotheses(const Evidence& evidence);

// "rows", "columns", "elements" or "slices of axis 0"
std::string AxisWords(size_t axis, size_t rank);

}  // namespace dumpdiff
