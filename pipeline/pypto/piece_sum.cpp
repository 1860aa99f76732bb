#include "pipeline/pypto/piece_sum.h"

#include <algorithm>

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

PieceSum PieceSum::Of(const Piece& piece, const Shape& raw_shape, const Statistics& statistics, const Row& row) {
  if (row.verdict == Verdict::kError) return {.error = row.reason};
  PieceSum sum{statistics, row.offenders};
  PlaceOffenders(piece.box, raw_shape, sum.offenders);
  const bool only_shared_nonfinite = statistics.warn + statistics.fail + statistics.UnsharedNonFinite() == 0;
  if (row.diagnosis.symptom != Symptom::kNone || !only_shared_nonfinite) {
    sum.wrong_pieces.push_back({piece.item, row.diagnosis});
  }
  return sum;
}

void PieceSum::Add(const PieceSum& other, size_t most_offenders) {
  statistics.Merge(other.statistics);
  MergeOffenders(other.offenders, most_offenders, offenders);
  wrong_pieces.insert(wrong_pieces.end(), other.wrong_pieces.begin(), other.wrong_pieces.end());
  if (error.empty()) error = other.error;
}

}  // namespace dumpdiff
