// Cuts the tensor into parts in which the wrong elements lie evenly, and joins the wrong parts again.
//
//     . . . x x      Along the columns, the counts 2 2 2 4 4 show an edge that chance would hardly make, so the tensor
//     is . . . x x      cut there. The left part is then trimmed to its wrong rows, which gives [2:4, 0:3] + [:, 3:5].
//     x x x x x
//     x x x x x      A fault need not show in every element: zeros stay zero when they are scaled. So each gap and edge
//                    is weighed against how densely the wrong elements lie beside it.
#include "compare/symptoms/locate.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "compare/symptoms/projection.h"

namespace dumpdiff {
namespace {

constexpr double kLeastSurprise = 12;  // the negative logarithm of a chance
constexpr double kFullDensity = 0.95;
constexpr double kShareThatMayBeLeftOut = 0.03;
constexpr size_t kMostParts = 40;

struct Part {
  Patch patch;
  int64_t wrong = 0;
  std::vector<Projection> projections;
  uint64_t banded_axes = 0;

  double Density() const { return static_cast<double>(wrong) / static_cast<double>(VolumeOf(patch)); }
};

// Buckets with wrong elements, side by side.
struct Stretch {
  int64_t begin;
  int64_t end;
};

std::vector<Stretch> StretchesOf(const Projection& projection) {
  std::vector<Stretch> stretches;
  for (int64_t i = 0; i < std::ssize(projection.counts); ++i) {
    if (projection.counts[i] == 0) continue;
    if (stretches.empty() || stretches.back().end < i) stretches.push_back({i, i});
    ++stretches.back().end;
  }
  return stretches;
}

// How unlikely it is that `empty` of the part's places along the axis have no wrong element by chance.
double SurpriseOfGap(const Part& part, size_t axis, int64_t empty) {
  const auto volume = static_cast<double>(VolumeOf(part.patch));
  const double gap = volume * static_cast<double>(empty) / static_cast<double>(part.projections[axis].places);
  const auto wrong = static_cast<double>(part.wrong);
  return -gap * std::log1p(-wrong / (volume - gap + 1));
}

// The share of wrong elements whose neighbour is wrong too, along the axis where it is largest.
double DensityOfNeighbours(const WrongMask& mask, const Shape& shape) {
  const std::vector<int64_t> some = mask.Spread(64);
  const Shape strides = RowMajorStrides(shape);
  double most = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    double wrong = 0;
    for (const int64_t index : some) {
      const bool is_last = index / strides[axis] % shape[axis] + 1 == shape[axis];
      wrong += shape[axis] > 1 && mask[is_last ? index - strides[axis] : index + strides[axis]] ? 1 : 0;
    }
    most = std::max(most, wrong / static_cast<double>(some.size()));
  }
  return most;
}

class Cutter {
 public:
  Cutter(const WrongMask& mask, const Shape& shape) : mask_(mask), shape_(shape) {}

  std::vector<Part> Cut() {
    waiting_.push_back({PatchOf(Box::Whole(shape_))});
    std::vector<Part> parts;
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Part& part = waiting_.front();
      Measure(part);
      if (part.wrong == 0) continue;
      while (Trim(part)) Measure(part);
      const bool may_cut = part.Density() < kFullDensity && parts.size() + waiting_.size() < kMostParts;
      if (may_cut && (CutIntoStripes(part) || CutAtGap(part) || CutAtEdge(part) || CutAtEdgeOfSlice(part))) continue;
      part.projections.clear();
      parts.push_back(std::move(part));
    }
    return parts;
  }

  double Neighbours() {
    if (!neighbours_) neighbours_ = DensityOfNeighbours(mask_, shape_);
    return *neighbours_;
  }

  std::optional<Bands> bands;

 private:
  void Measure(Part& part) const {
    part.projections = Project(mask_, shape_, part.patch);
    part.wrong = std::reduce(part.projections[0].counts.begin(), part.projections[0].counts.end());
  }

  // The places of the first and past the last wrong element between two places.
  Stretch ExactEnds(const Part& part, size_t axis, Stretch places) const {
    Patch patch = part.patch;
    patch[axis] = patch[axis].Part(places.begin, places.end);
    const Projection projection = std::move(Project(mask_, shape_, patch)[axis]);
    const std::vector<Stretch> stretches = StretchesOf(projection);
    return {places.begin + projection.PlaceOf(stretches.front().begin),
            places.begin + projection.PlaceOf(stretches.back().end)};
  }

  bool Trim(Part& part) const {
    bool trimmed = false;
    Patch patch = part.patch;
    for (size_t axis = 0; axis < patch.size(); ++axis) {
      const Projection& projection = part.projections[axis];
      const std::vector<Stretch> stretches = StretchesOf(projection);
      Stretch kept{projection.PlaceOf(stretches.front().begin), projection.PlaceOf(stretches.back().end)};
      if (projection.bucket > 1) {
        kept = {ExactEnds(part, axis, {kept.begin, projection.PlaceOf(stretches.front().begin + 1)}).begin,
                ExactEnds(part, axis, {projection.PlaceOf(stretches.back().end - 1), kept.end}).end};
      }
      const int64_t empty = projection.places - (kept.end - kept.begin);
      const bool is_full = part.wrong * projection.places == VolumeOf(part.patch) * (kept.end - kept.begin);
      if (empty == 0 || (!is_full && part.wrong > 2 && SurpriseOfGap(part, axis, empty) < kLeastSurprise)) continue;
      // The other end may lack a place or two by chance.
      const auto by_chance = [&](int64_t gap) {
        return !is_full && part.wrong > 2 && SurpriseOfGap(part, axis, empty) * gap < kLeastSurprise / 4 * empty;
      };
      patch[axis] = patch[axis].Part(by_chance(kept.begin) ? 0 : kept.begin,
                                     by_chance(projection.places - kept.end) ? projection.places : kept.end);
      trimmed = true;
    }
    part.patch = std::move(patch);
    return trimmed;
  }

  void Add(const Part& whole, size_t axis, const AxisRange& range) {
    Part part{whole.patch, 0, {}, whole.banded_axes};
    part.patch[axis] = range;
    waiting_.push_back(std::move(part));
  }

  void AddBothSides(const Part& part, size_t axis, Stretch between) {
    const Projection& projection = part.projections[axis];
    Add(part, axis, part.patch[axis].Part(0, projection.PlaceOf(between.begin)));
    Add(part, axis, part.patch[axis].Part(projection.PlaceOf(between.end), projection.places));
  }

  // The stripes, in places, that hold all wrong elements of an axis that is counted place by place.
  std::optional<Bands> StripesOf(const Part& part, size_t axis) const {
    const std::vector<Stretch> stretches = StretchesOf(part.projections[axis]);
    if (stretches.size() < 3) return std::nullopt;
    const auto width_of = [](const Stretch& stretch) { return stretch.end - stretch.begin; };
    Bands stripes{axis, stretches.front().begin, width_of(stretches.front()), 0};
    for (const Stretch& stretch : stretches) {
      if (width_of(stretch) != stripes.width && (&stretch != &stretches.back() || width_of(stretch) > stripes.width))
        return std::nullopt;
      stripes.period = std::gcd(stripes.period, stretch.begin - stripes.first);
    }
    const int64_t places = part.projections[axis].places;
    const int64_t slots = (places - stripes.first + stripes.period - 1) / stripes.period;
    if (stripes.period <= stripes.width || slots * stripes.width >= places) return std::nullopt;
    return SurpriseOfGap(part, axis, places - slots * stripes.width) >= kLeastSurprise ? std::optional(stripes)
                                                                                       : std::nullopt;
  }

  // Of a long axis, the head suggests the stripes and a count bears them out.
  std::optional<Bands> StripesOfLongAxis(const Part& part, size_t axis) const {
    Part head{part.patch};
    head.patch[axis] = head.patch[axis].Part(0, kMostBuckets);
    Measure(head);
    const std::optional<Bands> stripes = StripesOf(head, axis);
    if (!stripes || stripes->width > int64_t{kMostPatches}) return stripes;
    int64_t held = 0;
    for (int64_t line = 0; line < stripes->width; ++line) {
      head.patch[axis] = LineOf(*stripes, line, part.patch[axis]);
      Measure(head);
      held += head.wrong;
    }
    return held == part.wrong ? stripes : std::nullopt;
  }

  static AxisRange LineOf(const Bands& stripes, int64_t line, const AxisRange& range) {
    const AxisRange loose{range[stripes.first + line], range.end, range.step * stripes.period};
    return loose.Part(0, loose.Count());
  }

  bool CutIntoStripes(Part& part) {
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const Projection& projection = part.projections[axis];
      const std::optional<Bands> stripes =
          projection.bucket > 1 ? StripesOfLongAxis(part, axis) : StripesOf(part, axis);
      const auto most = static_cast<int64_t>(kMostPatches);
      if (!stripes || (stripes->width > 1 && projection.places <= most * stripes->period)) continue;
      const AxisRange& range = part.patch[axis];
      if (stripes->width <= most) {
        for (int64_t line = 0; line < stripes->width; ++line) Add(part, axis, LineOf(*stripes, line, range));
        return true;
      }
      part.banded_axes |= uint64_t{1} << axis;
      if (range.step == 1) bands = {axis, range[stripes->first], stripes->width, stripes->period};
    }
    return false;
  }

  bool CutAtGap(const Part& part) {
    double most = kLeastSurprise;
    std::optional<std::pair<size_t, Stretch>> best;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const Projection& projection = part.projections[axis];
      const std::vector<Stretch> stretches = StretchesOf(projection);
      Stretch widest{0, 0};
      for (size_t i = 1; i < stretches.size(); ++i) {
        if (stretches[i].begin - stretches[i - 1].end > widest.end - widest.begin)
          widest = {stretches[i - 1].end, stretches[i].begin};
      }
      if (widest.end == 0 || (part.banded_axes >> axis & 1) != 0) continue;
      const double surprise = SurpriseOfGap(part, axis, (widest.end - widest.begin) * projection.bucket) -
                              std::log(static_cast<double>(stretches.size()));
      if (surprise <= most) continue;
      most = surprise;
      best = {axis, widest};
    }
    if (best) AddBothSides(part, best->first, best->second);
    return best.has_value();
  }

  // The axis and bucket where the density on one side is clearly below that on the other.
  std::optional<std::pair<size_t, int64_t>> ClearestEdge(const Part& part) const {
    constexpr double kSlightestDrop = 0.75;
    const auto wrong = static_cast<double>(part.wrong);
    double most = 2.5 * kLeastSurprise;  // in squared standard deviations
    std::optional<std::pair<size_t, int64_t>> best;
    const double variance = wrong * (1 - part.Density());
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const Projection& projection = part.projections[axis];
      if ((part.banded_axes >> axis & 1) != 0) continue;
      const double share_of_bucket = static_cast<double>(projection.bucket) / static_cast<double>(projection.places);
      double before = 0;
      for (int64_t cut = 1; cut < std::ssize(projection.counts); ++cut) {
        before += static_cast<double>(projection.counts[cut - 1]);
        const double share = static_cast<double>(cut) * share_of_bucket;
        const double excess = before - wrong * share;
        const double spread = variance * share * (1 - share);
        if (excess * excess <= most * spread) continue;
        const auto [low, high] = std::minmax({before * (1 - share), (wrong - before) * share});
        if (low > kSlightestDrop * high) continue;
        most = excess * excess / spread;
        best = {axis, cut};
      }
    }
    return best;
  }

  bool CutAtEdge(const Part& part) {
    const std::optional<std::pair<size_t, int64_t>> edge = ClearestEdge(part);
    if (edge) AddBothSides(part, edge->first, {edge->second, edge->second});
    return edge.has_value();
  }

  // Blocks on a diagonal look even from every side, but a slice of them has an edge.
  bool CutAtEdgeOfSlice(const Part& part) {
    if (part.banded_axes != 0 || part.wrong < 32 || part.Density() > 0.7 || Neighbours() < 1.2 * part.Density())
      return false;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (part.projections[axis].places < 2) continue;
      Part slice{part.patch};
      slice.patch[axis] = part.patch[axis].Part(0, (part.projections[axis].places + 2) / 3);
      Measure(slice);
      const std::optional<std::pair<size_t, int64_t>> edge = ClearestEdge(slice);
      if (!edge || edge->first == axis) continue;
      AddBothSides(part, edge->first, {edge->second, edge->second});
      return true;
    }
    return false;
  }

  const WrongMask& mask_;
  const Shape& shape_;
  std::deque<Part> waiting_;  // adding to it moves no part
  std::optional<double> neighbours_;
};

// Leaves out the thinnest parts while they hold next to none of the wrong elements, and then likewise the smallest, if
// the others are too many. Returns how many wrong elements that was.
int64_t LeaveOutStrays(std::vector<Part>& parts, int64_t wrong) {
  const auto allowed = static_cast<int64_t>(kShareThatMayBeLeftOut * static_cast<double>(wrong));
  const double density = std::ranges::max_element(parts, {}, &Part::wrong)->Density();
  int64_t left_out = 0;
  const auto leave_out_while = [&](auto is_stray) {
    for (; is_stray(parts.back()) && left_out + parts.back().wrong <= allowed; parts.pop_back())
      left_out += parts.back().wrong;
  };
  std::stable_sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) { return a.Density() > b.Density(); });
  leave_out_while([&](const Part& part) { return part.Density() < density / 8; });
  std::stable_sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) { return a.wrong > b.wrong; });
  leave_out_while([&](const Part& part) { return part.wrong < 3 && parts.size() > kMostPatches; });
  return left_out;
}

Region CellsOf(const WrongMask& mask, const Shape& shape) {
  Region cells;
  for (const int64_t index : mask.Spread(mask.Count()))
    cells.push_back(PatchOf({CoordinatesOf(index, shape), Shape(shape.size(), 1)}));
  return cells;
}

Location LocateInLongAxes(const WrongMask& mask, const Shape& shape) {
  Location location{.wrong = mask.Count()};
  Cutter cutter(mask, shape);
  std::vector<Part> parts = cutter.Cut();
  location.outside = LeaveOutStrays(parts, mask.Count());
  location.bands = parts.size() == 1 ? cutter.bands : std::nullopt;
  for (Part& part : parts) location.region.push_back(std::move(part.patch));
  const int64_t in_parts = VolumeOf(location.region);
  const Patch bounds = BoundsOf(location.region);
  location.region = Joined(std::move(location.region), kMostPatches);
  if (location.region.size() > 1 && 10 * VolumeOf(location.region) > 9 * VolumeOf(bounds)) location.region = {bounds};
  const int64_t volume = VolumeOf(location.region);
  const double density = static_cast<double>(location.wrong) / static_cast<double>(volume);
  const bool only_cells = std::ranges::all_of(parts, [](const Part& part) { return part.wrong < 3; });
  if (density > 0.8 && !only_cells) return location;
  if (!only_cells && (location.bands || 4 * volume > 5 * in_parts || cutter.Neighbours() > density + 0.25)) {
    location.filling = Filling::kClumps;
  } else if (only_cells || 20 * location.wrong <= volume) {
    location.filling = Filling::kScattered;
    if (density < 1) location.region = {bounds};
  }
  return location;
}

}  // namespace

Location Locate(const WrongMask& mask, const Shape& shape) {
  if (mask.Count() == ElementCount(shape)) return {{PatchOf(Box::Whole(shape))}, Filling::kEven, mask.Count()};
  if (mask.Count() <= int64_t{kMostPatches}) {
    Region cells = Joined(CellsOf(mask, shape), kMostPatches);
    const bool has_shape = cells.size() == 1 && mask.Count() > 1;
    return {std::move(cells), has_shape ? Filling::kEven : Filling::kScattered, mask.Count()};
  }
  // A last axis of one element would make every element a line of its own.
  Shape squeezed = shape;
  while (squeezed.back() == 1) squeezed.pop_back();
  Location location = LocateInLongAxes(mask, squeezed);
  for (Patch& patch : location.region) patch.resize(shape.size(), {0, 1});
  return location;
}

}  // namespace dumpdiff
