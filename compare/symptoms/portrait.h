// A small picture of a wrong tensor: heat maps, a histogram of the errors and the worst elements.
#pragma once

#include <string>
#include <vector>

#include "compare/rules/rule.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Only in shards of earlier versions. A character a cell, row by row: '0' plus a level from 0 at `low` to 63 at `high`,
// or '!' for a non-finite value.
struct HeatMap {
  double low = 0;
  double high = 0;
  std::string cells;
};

struct WorstElement {
  std::string coordinates;
  std::string golden;
  std::string tested;
  std::string error;
};

// The last axis runs across and the others down. Where a cell stands for several elements, it shows the worst of them.
struct Portrait {
  Shape shape;   // of the tensor
  Box part;      // what is pictured: all of it, unless it is large
  Shape corner;  // if the tensor is a tile of the row's, its place there
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t width = 0;  // the elements in one line of the picture
  // For each cell, in characters of six bits from '0' on: its element's index in `part` (3), and the leading bits of
  // its golden value (5), tested value (5) and error (4) as float64.
  std::string elements;
  std::vector<Shape> where;  // for each wrong patch, the begin, end and step along each axis
  HeatMap golden;
  HeatMap tested;
  HeatMap error;
  int64_t equal = 0;
  int64_t nonfinite = 0;
  int64_t least_decade = 0;      // decades[i] counts the errors from 10^(least_decade + i) up to ten times that;
  std::vector<int64_t> decades;  // the first also those below
  std::vector<WorstElement> worst;
};

// The two views have one shape. Of a large tensor, the part around the flat index `focus` is pictured. It has no worst
// elements yet.
Portrait MakePortrait(const TensorView& golden, const TensorView& tested, int64_t focus);

// The whole tensor's worst under `rule`, or its largest errors if that finds none wrong. `corner`, which may be empty,
// is added to their coordinates.
std::vector<WorstElement> WorstElements(const TensorView& golden, const TensorView& tested, const Rule& rule,
                                        const Shape& corner);

}  // namespace dumpdiff
