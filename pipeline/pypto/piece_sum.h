#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/engine/judge.h"
#include "pipeline/pypto/latest_writes.h"

namespace dumpdiff {

// The comparison of some disjoint pieces of a merged tensor.
struct PieceSum {
  struct WrongPiece {
    size_t item;
    Diagnosis diagnosis;
  };

  Statistics statistics;
  std::vector<Offender> offenders;  // the first, at flat indices in the merged tensor
  std::vector<WrongPiece> wrong_pieces;
  std::string error;

  // Of one piece, from its comparison and row.
  static PieceSum Of(const Piece& piece, const Shape& raw_shape, const Statistics& statistics, const Row& row);
  void Add(const PieceSum& other, size_t most_offenders);
};

// Moves flat indices from `box` to the tensor that it lies in.
void PlaceOffenders(const Box& box, const Shape& raw_shape, std::vector<Offender>& offenders);

// Leaves the first `limit` of both in `offenders`. Both are in order.
void MergeOffenders(const std::vector<Offender>& more, size_t limit, std::vector<Offender>& offenders);

}  // namespace dumpdiff
