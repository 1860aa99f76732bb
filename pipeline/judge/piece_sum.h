#pragma once

#include <vector>

#include "pipeline/model/pair.h"

namespace dumpdiff {

// The sum of one piece of a tile at `tile_offset`, in a whole of `raw_shape`.
PieceSum SumOfPiece(const Piece& piece, const Shape& tile_offset, const Shape& raw_shape, const Statistics& statistics,
                    const Judgement& judgement);
void AddToSum(const PieceSum& more, size_t most_offenders, PieceSum& sum);

// The diagnosis of the first wrong piece whose symptom would matter in the whole.
Diagnosis DiagnosisOfSum(const PieceSum& sum, const Shape& shape, bool passes);

// Moves flat indices from `box` to the tensor that it lies in.
void PlaceOffenders(const Box& box, const Shape& raw_shape, std::vector<Offender>& offenders);

// Leaves the first `limit` of both in `offenders`. Both are in order.
void MergeOffenders(const std::vector<Offender>& more, size_t limit, std::vector<Offender>& offenders);

}  // namespace dumpdiff
