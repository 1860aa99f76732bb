#include "pipeline/judge/piece_sum.h"

#include <algorithm>

#include "compare/symptoms/locate.h"

namespace dumpdiff {

void PlaceOffenders(const Box& box, const Shape& raw_shape, std::vector<Offender>& offenders) {
  for (Offender& offender : offenders) {
    offender.flat_index =
        FlatIndexOf(box.offset, raw_shape) + FlatIndexOf(CoordinatesOf(offender.flat_index, box.extent), raw_shape);
  }
}

void MergeOffenders(const std::vector<Offender>& more, size_t limit, std::vector<Offender>& offenders) {
  if (more.empty() || (offenders.size() >= limit && more.front().flat_index > offenders.back().flat_index)) return;
  const auto middle = offenders.insert(offenders.end(), more.begin(), more.end());
  std::inplace_merge(offenders.begin(), middle, offenders.end(),
                     [](const Offender& a, const Offender& b) { return a.flat_index < b.flat_index; });
  offenders.resize(std::min(offenders.size(), limit));
}

PieceSum SumOfPiece(const Piece& piece, const Shape& tile_offset, const Shape& raw_shape, const Statistics& statistics,
                    const Judgement& judgement) {
  if (judgement.verdict == Verdict::kError) return {.error = judgement.reason};
  PieceSum sum{.statistics = statistics, .offenders = judgement.offenders};
  PlaceOffenders(piece.box, raw_shape, sum.offenders);
  const bool only_shared_nonfinite = statistics.warn + statistics.fail + statistics.UnsharedNonFinite() == 0;
  if (judgement.diagnosis.symptom != Symptom::kNone || !only_shared_nonfinite) {
    Region& where = sum.wrong_pieces.emplace_back(PieceSum::WrongPiece{piece.item, tile_offset, judgement.diagnosis})
                        .diagnosis.where;
    for (Patch& patch : where) {
      for (size_t axis = 0; axis < patch.size(); ++axis) {
        patch[axis].begin += piece.box.offset[axis];
        patch[axis].end += piece.box.offset[axis];
      }
    }
  }
  return sum;
}

void AddToSum(const PieceSum& more, size_t most_offenders, PieceSum& sum) {
  sum.statistics.Merge(more.statistics);
  MergeOffenders(more.offenders, most_offenders, sum.offenders);
  sum.wrong_pieces.insert(sum.wrong_pieces.end(), more.wrong_pieces.begin(), more.wrong_pieces.end());
  if (sum.error.empty()) sum.error = more.error;
}

Diagnosis DiagnosisOfSum(const PieceSum& sum, const Shape& shape, bool passes) {
  Diagnosis whole;
  int64_t tiles = 0;
  for (const auto& [item, offset, diagnosis] : sum.wrong_pieces) {
    const Symptom symptom = diagnosis.symptom;
    if (symptom == Symptom::kNone || (passes && !IsPattern(symptom) && symptom != Symptom::kSparse)) continue;
    if (tiles++ == 0) whole = {symptom, fmt::format("in the tile at {}: {}", ShapeText(offset), diagnosis.detail)};
    whole.where.insert(whole.where.end(), diagnosis.where.begin(), diagnosis.where.end());
  }
  if (tiles > 0) {
    const int64_t in_tiles = VolumeOf(whole.where);
    whole.where = Joined(std::move(whole.where), kMostPatches);
    const Location location{whole.where, 4 * VolumeOf(whole.where) > 5 * in_tiles ? Filling::kClumps : Filling::kEven};
    if (tiles > 1)
      whole.detail +=
          fmt::format("; {} tiles are wrong, {}", tiles, LocationWords(location, shape, sum.tested_type, ""));
    return whole;
  }
  if (passes || sum.wrong_pieces.empty() || sum.statistics.nonfinite > sum.statistics.UnsharedNonFinite()) return {};
  return {Symptom::kUnknown,
          "each tile passes, but together they have too many elements over the tolerance",
          {PatchOf(Box::Whole(shape))}};
}

}  // namespace dumpdiff
