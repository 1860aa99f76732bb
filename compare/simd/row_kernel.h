// Sums over a piece of one row of a pair, and into the sums of its columns. g is the golden and d = t - g.
#pragma once

#include "compare/scalar_kernel.h"
#include "formats/core/element_codec.h"

namespace dumpdiff {

struct RowSums {
  double g = 0;
  double gg = 0;
  double d = 0;
  double dd = 0;
  double dg = 0;

  void Add(const RowSums& other) { *this = {g + other.g, gg + other.gg, d + other.d, dd + other.dd, dg + other.dg}; }
};

struct RowPiece : PairBlock {
  double* column_gg;
  double* column_dd;
};

// The scalar twin, for the elements from `first` on.
inline RowSums SumRowScalar(const RowPiece& row, size_t first = 0) {
  RowSums sums;
  for (size_t i = first; i < row.count; ++i) {
    const double g = DecodeElement(row.golden_type, row.Golden(i));
    const double d = DecodeElement(row.tested_type, row.Tested(i)) - g;
    sums.Add({g, g * g, d, d * d, d * g});
    row.column_gg[i] += g * g;
    row.column_dd[i] += d * d;
  }
  return sums;
}

// Other types are quicker to decode to float64 first.
inline bool IsSummedInPlace(ElementType type) {
  using enum ElementType;
  return type == kFloat16 || type == kBFloat16 || type == kFloat32 || type == kFloat64;
}

RowSums SumRow(const RowPiece& row);

}  // namespace dumpdiff
