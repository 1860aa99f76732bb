// How large the error of a tensor is, and how it is spread. A fault in one token or channel hardly moves the whole.
#pragma once

#include "compare/statistics.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// RMS errors as shares of the golden's RMS. A row is the last axis, or of an image one channel. A row or column that is
// larger than the whole counts against its own size.
struct ErrorSizes {
  double whole = 0;
  double median_row = 0;
  double worst_row = 0;
  double worst_column = 0;
  double drift = 0;  // the part that one factor and one offset explain

  void RaiseTo(const ErrorSizes& other);
};

// Left out are the non-finite values, and the hugely negative ones of a mask, which each type writes in its own way.
struct ErrorSpread : ErrorSizes {
  double normalised = 0;  // what `whole` would be if each row were centred and scaled
  double golden_rms = 0;
  int64_t stray_nonfinite = 0;  // on one side only
};

// `totals` are those of the same pair. No digit depends on the number of threads.
ErrorSpread MeasureSpread(const TensorView& golden, const TensorView& tested, const Totals& totals);

}  // namespace dumpdiff
