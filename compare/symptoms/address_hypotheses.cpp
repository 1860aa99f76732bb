// Ideas in which an address is wrong by a distance, or by one that grows from row to row.
#include <fmt/core.h>

#include "compare/symptoms/misplacement.h"

namespace dumpdiff {
namespace {

// Every stretch of `period` elements is rotated by `distance`.
struct Shift {
  int64_t distance = 0;
  int64_t period = 0;
  bool rotates = true;  // else what moves in at the edge may be zeros or a neighbour's data

  int64_t operator()(int64_t index) const {
    const int64_t from = index % period - distance;
    if (from >= 0 && from < period) return index - distance;
    return rotates ? index - distance + (from < 0 ? period : -period) : kNoSource;
  }
};

std::string ShiftWords(Shift shift, const Shape& shape) {
  const int64_t steps = std::abs(shift.distance);
  std::string words = fmt::format("shifted by {} element{} towards the {}", steps, steps == 1 ? "" : "s",
                                  shift.distance > 0 ? "end" : "start");
  if (shift.period != ElementCount(shape)) words += fmt::format(" within every {}", shift.period);
  if (shape.size() > 1 && steps % shape.back() == 0) words += fmt::format(", which is {} rows", steps / shape.back());
  return words;
}

// Whether the sources are still where they belong, so that they were copied rather than moved.
bool LeavesSources(const Shift& shift, const Misplacements& search) {
  const Evidence& evidence = search.evidence;
  const ElementReader tested_at(evidence.tested);
  const auto is_left = [&](const Probe& probe) {
    const int64_t source = shift(probe.index);
    return source != kNoSource && evidence.Accounts(tested_at(source), probe);
  };
  return 8 * std::ranges::count_if(evidence.probes, is_left) >= 7 * std::ssize(evidence.probes);
}

bool EnterShift(const Shift& shift, Misplacements& search) {
  const Shape& shape = search.evidence.golden.shape;
  const auto rivals = static_cast<double>(ElementCount(shape));
  if (!LeavesSources(shift, search)) return search.Enter(Symptom::kShifted, ShiftWords(shift, shape), shift, rivals);
  const int64_t first = search.evidence.probes.front().index;
  const int64_t corner = search.evidence.location.region.size() == 1
                             ? FlatIndexOf(CornerOf(search.evidence.location.region.front()), shape)
                             : first;
  const int64_t example = corner <= first && shift(corner) != kNoSource ? corner : first;
  return shift(example) != kNoSource && search.Enter(Symptom::kRepeated,
                                                     fmt::format("a copy of the part that begins at {}",
                                                                 ShapeText(CoordinatesOf(shift(example), shape))),
                                                     shift, rivals);
}

// Rows of `length` elements lie `pitch` apart, anew in every `period` elements.
struct Pitch {
  int64_t length;
  int64_t pitch;
  int64_t period;
  bool in_storing;

  int64_t operator()(int64_t index) const {
    const int64_t within = index % period;
    const int64_t own = in_storing ? pitch : length;
    const int64_t column = within % own;
    const int64_t source = within / own * (in_storing ? length : pitch) + column;
    return column < length && source < period ? index - within + source : kNoSource;
  }
};

bool EnterPitch(const Pitch& pitch, Misplacements& search) {
  // Some pitch takes any one row to any place.
  return pitch.pitch != pitch.length && search.evidence.location.wrong > pitch.length &&
         search.Try(Symptom::kWrongStride, pitch, static_cast<double>(pitch.period), [&] {
           return fmt::format("rows of {} elements were {} {} apart", pitch.length,
                              pitch.in_storing ? "stored" : "read", pitch.pitch);
         });
}

bool TryPitch(Pitch pitch, int64_t index, int64_t source, Misplacements& search) {
  const int64_t dense = (pitch.in_storing ? source : index) % pitch.period;
  const int64_t row = dense / pitch.length;
  const int64_t row_begin = (pitch.in_storing ? index : source) % pitch.period - dense % pitch.length;
  if (row == 0 || row_begin <= 0 || row_begin % row != 0) return false;
  pitch.pitch = row_begin / row;
  return EnterPitch(pitch, search);
}

// Every anchor may lie in the padding, so the second row is also sought right after the first.
bool TryPaddedRows(Misplacements& search) {
  constexpr int64_t kMostPadding = 128;
  const Evidence& evidence = search.evidence;
  const int64_t length = evidence.golden.shape.back();
  const int64_t count = evidence.golden.Count();
  const ElementReader tested_at(evidence.tested);
  const auto holds_row = [&](int64_t index, int64_t source) {
    for (int64_t i = 0; i < std::min<int64_t>(length, 8); ++i) {
      if (!evidence.Accounts(search.golden_at(source + i),
                             {index + i, search.golden_at(index + i), tested_at(index + i)}))
        return false;
    }
    return true;
  };
  if (length == 1 || !holds_row(0, 0)) return false;
  for (int64_t pitch = length + 1; pitch <= std::min(length + kMostPadding, count - length); ++pitch) {
    if (holds_row(pitch, length) && EnterPitch({length, pitch, count, true}, search)) return true;
  }
  return false;
}

}  // namespace

bool TryShifts(Misplacements& search, std::span<const Sighted> sightings) {
  const Shape& shape = search.evidence.golden.shape;
  std::vector<Shift> promising;
  for (const auto& [anchor, sources] : sightings) {
    for (const int64_t source : sources) {
      int64_t period = ElementCount(shape);
      for (size_t axis = 0; period > 1 && source / period == anchor.index / period; period /= shape[axis++]) {
        Shift shift{(anchor.index - source + period) % period, period};
        if (2 * shift.distance > period) shift.distance -= period;
        shift.rotates = 4 * std::abs(shift.distance) > period;
        if (shift.distance != 0 && search.IsPromising(shift)) promising.push_back(shift);
      }
    }
    if (!promising.empty()) break;
  }
  // In smooth data many distances nearly fit, and a rotation of each row nearly fits one of the whole tensor.
  const auto demerit = [&](Shift shift) {
    shift.rotates = true;
    double misses = 0;
    for (const Probe& element : search.evidence.sample) {
      const double left = std::abs(search.golden_at(shift(element.index)) - element.tested);
      misses += std::isnan(left) ? 0 : std::min(left / search.evidence.slack.At(std::abs(element.tested)), 1.0);
    }
    return std::tuple(misses, std::abs(shift.distance), -shift.period);
  };
  constexpr size_t kMostWeighed = 16;
  std::stable_sort(promising.begin(), promising.end(),
                   [](const Shift& a, const Shift& b) { return std::abs(a.distance) < std::abs(b.distance); });
  promising.resize(std::min(promising.size(), kMostWeighed));
  return !promising.empty() &&
         EnterShift(promising.size() == 1 ? promising.front() : std::ranges::min(promising, {}, demerit), search);
}

bool TryWrongStrides(Misplacements& search, std::span<const Sighted> sightings) {
  const Shape& shape = search.evidence.golden.shape;
  const Shape strides = RowMajorStrides(shape);
  const int64_t count = ElementCount(shape);
  for (size_t axis = shape.size() - 1; axis-- > 0;) {
    if (shape[axis] == 1 || strides[axis] == 1) continue;
    for (const int64_t period : {count, shape[axis] * strides[axis]}) {
      for (const auto& [anchor, sources] : sightings) {
        for (const int64_t source : sources) {
          if (period < count && source / period != anchor.index / period) continue;
          if (TryPitch({strides[axis], 0, period, true}, anchor.index, source, search) ||
              TryPitch({strides[axis], 0, period, false}, anchor.index, source, search)) {
            return true;
          }
        }
      }
      if (shape[axis] * strides[axis] == count) break;
    }
  }
  return TryPaddedRows(search);
}

}  // namespace dumpdiff
