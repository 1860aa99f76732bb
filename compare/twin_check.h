// Checks that other memory has the very bytes of a golden, while that is measured. Alone, the check would wait for the
// memory; here its rows are fetched during the arithmetic.
#pragma once

#include "compare/scalar_kernel.h"

namespace dumpdiff {

class TwinCheck {
 public:
  // Both views must outlive it.
  TwinCheck(const TensorView& golden, const TensorView& twin);

  // What to fetch before the check reaches `flat_index`.
  ComingRows From(int64_t flat_index) const;
  // Checks the rows that end by `flat_index`.
  void Reach(int64_t flat_index);
  // Checks whatever is left, and returns whether the two are Identical.
  bool Finish();

 private:
  const TensorView& golden_;
  const TensorView& twin_;
  size_t row_length_ = 0;  // 0 unless the two are matrices of one kind, which can be checked row by row
  size_t rows_checked_ = 0;
  bool is_same_ = true;
};

}  // namespace dumpdiff
