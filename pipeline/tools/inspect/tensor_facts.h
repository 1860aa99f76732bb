// What `inspect` says about a tensor.
#pragma once

#include <string>
#include <vector>

#include "compare/statistics.h"
#include "formats/tensor_files/tensor_file.h"

namespace dumpdiff {

// The first and last values along the last axis.
struct CornerRow {
  Shape index;  // on the other axes
  std::vector<Wide> values;
};

// A histogram of the finite values. Bins are equally wide and include their lower edge; the last includes both.
struct Histogram {
  std::vector<double> edges;
  std::vector<int64_t> counts;
};

struct TensorFacts {
  static constexpr int64_t kCornerSize = 3;

  std::string name;
  std::string note;
  std::string error;  // if set, the rest is not
  ElementType type = ElementType::kFloat32;
  Shape shape;
  SideTotals totals;
  std::vector<CornerRow> corners;  // the first and last rows
  Histogram histogram;
};

// Corners and histogram only if `in_detail`.
TensorFacts FactsOf(const TensorEntry& entry, bool in_detail);

}  // namespace dumpdiff
