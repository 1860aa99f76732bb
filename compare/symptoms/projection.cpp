#include "compare/symptoms/projection.h"

#include <bit>

namespace dumpdiff {
namespace {

// Bit i of a byte becomes byte i of a word, so that one addition counts eight columns.
constexpr std::array<uint64_t, 256> kBytesOfBits = [] {
  std::array<uint64_t, 256> table{};
  for (uint64_t bits = 0; bits < table.size(); ++bits) {
    for (int bit = 0; bit < 8; ++bit) table[bits] |= (bits >> bit & 1) << 8 * bit;
  }
  return table;
}();

class ColumnCounter {
 public:
  ColumnCounter(const WrongMask& mask, const AxisRange& range, Projection& columns)
      : mask_(mask), range_(range), columns_(columns), packed_((columns.counts.size() + 63) / 64 * 8) {}

  // Returns how many elements of the line are wrong.
  int64_t AddLine(int64_t line_begin) {
    const int64_t first = line_begin + range_.begin;
    const int64_t wrong = mask_.CountIn(first, line_begin + range_.end);
    if (wrong == 0) return 0;
    if (range_.step > 1) return AddWithStep(first);
    if (wrong == columns_.places) {
      ++full_lines_;
    } else if (columns_.bucket > 1) {
      for (int64_t i = 0; i < std::ssize(columns_.counts); ++i)
        columns_.counts[i] += mask_.CountIn(first + columns_.PlaceOf(i), first + columns_.PlaceOf(i + 1));
    } else {
      AddPacked(first);
    }
    return wrong;
  }

  void Flush() {
    for (int64_t i = 0; i < std::ssize(columns_.counts); ++i) {
      columns_.counts[i] += static_cast<int64_t>(packed_[i / 8] >> i % 8 * 8 & 0xFF) +
                            full_lines_ * (columns_.PlaceOf(i + 1) - columns_.PlaceOf(i));
    }
    std::fill(packed_.begin(), packed_.end(), 0);
    packed_lines_ = full_lines_ = 0;
  }

 private:
  int64_t AddWithStep(int64_t first) {
    int64_t wrong = 0;
    for (int64_t place = 0; place < columns_.places; ++place) {
      if (!mask_[first + place * range_.step]) continue;
      ++wrong;
      ++columns_.counts[columns_.bucket == 1 ? place : place / columns_.bucket];
    }
    return wrong;
  }

  void AddPacked(int64_t first) {
    for (int64_t place = 0; place < columns_.places; place += 64) {
      const uint64_t bits = mask_.Bits(first + place, std::min<int64_t>(64, columns_.places - place));
      uint64_t* counters = &packed_[place / 8];
      for (int byte = 0; byte < 8; ++byte) counters[byte] += kBytesOfBits[bits >> 8 * byte & 0xFF];
    }
    if (++packed_lines_ == 0xFF) Flush();
  }

  const WrongMask& mask_;
  const AxisRange& range_;
  Projection& columns_;
  std::vector<uint64_t> packed_;
  int packed_lines_ = 0;
  int64_t full_lines_ = 0;
};

}  // namespace

std::vector<Projection> Project(const WrongMask& mask, const Shape& shape, const Patch& patch) {
  std::vector<Projection> projections(patch.size());
  for (size_t axis = 0; axis < patch.size(); ++axis) {
    const int64_t places = patch[axis].Count();
    const int64_t bucket = (places + kMostBuckets - 1) / kMostBuckets;
    projections[axis] = {places, bucket, std::vector<int64_t>((places + bucket - 1) / bucket)};
  }
  const Shape strides = RowMajorStrides(shape);
  const size_t last = patch.size() - 1;
  ColumnCounter columns(mask, patch[last], projections[last]);
  Shape at(last, 0);
  for (bool more = true; more;) {
    int64_t line_begin = 0;
    for (size_t axis = 0; axis < last; ++axis) line_begin += patch[axis][at[axis]] * strides[axis];
    const int64_t wrong = columns.AddLine(line_begin);
    for (size_t axis = 0; axis < last && wrong > 0; ++axis) {
      Projection& projection = projections[axis];
      projection.counts[projection.bucket == 1 ? at[axis] : at[axis] / projection.bucket] += wrong;
    }
    more = false;
    for (size_t axis = last; !more && axis-- > 0;) {
      more = ++at[axis] < projections[axis].places;
      if (!more) at[axis] = 0;
    }
  }
  columns.Flush();
  return projections;
}

}  // namespace dumpdiff
