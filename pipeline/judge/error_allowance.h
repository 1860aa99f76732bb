// How much error a sound operation may leave in a tensor.
#pragma once

#include <span>

#include "pipeline/model/recording.h"

namespace dumpdiff {

// What one operation's rounding may add, as a share of the values. Wide types get more, as long sums are made in them.
double RoundingOf(ElementType type);

// The measure in which a tensor goes furthest beyond what is allowed.
struct Excess {
  double ratio = 0;  // above 1 is too much
  std::string_view measure;
  double error = 0;
  double before = 0;
};

struct Allowance {
  ErrorSizes before;
  double rounding = 0;
  double slack = 1;
  bool minds_single_rows = true;

  Excess ExcessOf(const MeasuredError& tensor) const;
  // Raises `before` where the tensors just before this one, the latest last, show that it rightly magnifies their
  // errors.
  void AdmitMagnification(const MeasuredError& tensor, std::span<const MeasuredError* const> earlier,
                          bool is_own_output);
};

// Whether the error has no direction and no place, as that of rounding.
bool IsFormless(const MeasuredError& tensor);

}  // namespace dumpdiff
