#include "compare/symptoms/region.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace dumpdiff {
namespace {

// A joined patch may be this much larger than its parts without misleading anyone.
constexpr double kHarmlessWaste = 0.03;
// The search for the best pair is cubic, so longer lists are first joined with their neighbours in order.
constexpr size_t kMostPatchesSearched = 48;

// Two lone indices have no step of their own. One is made up for them only if patches must be saved.
AxisRange Hull(const AxisRange& a, const AxisRange& b, bool invents_step) {
  const int64_t own = std::gcd(a.Count() > 1 ? a.step : 0, b.Count() > 1 ? b.step : 0);
  const int64_t step = own == 0 && !invents_step ? 1 : std::gcd(own, a.begin - b.begin);
  return {std::min(a.begin, b.begin), std::max(a.end, b.end), std::max<int64_t>(step, 1)};
}

Patch Hull(Patch a, const Patch& b, bool invents_step) {
  for (size_t axis = 0; axis < a.size(); ++axis) a[axis] = Hull(a[axis], b[axis], invents_step);
  return a;
}

int64_t WasteOfHull(const Patch& a, const Patch& b, bool invents_step) {
  int64_t volume = 1;
  for (size_t axis = 0; axis < a.size(); ++axis) volume *= Hull(a[axis], b[axis], invents_step).Count();
  return volume - VolumeOf(a) - VolumeOf(b);
}

bool JoinBestPair(Region& patches, bool forced) {
  int64_t least_waste = INT64_MAX;
  std::pair<size_t, size_t> best;
  for (size_t second = 1; second < patches.size(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      const int64_t waste = WasteOfHull(patches[first], patches[second], forced);
      if (waste >= least_waste) continue;
      const auto parts = static_cast<double>(VolumeOf(patches[first]) + VolumeOf(patches[second]));
      if (!forced && static_cast<double>(waste) > kHarmlessWaste * parts) continue;
      least_waste = waste;
      best = {first, second};
    }
  }
  if (least_waste == INT64_MAX) return false;
  patches[best.first] = Hull(patches[best.first], patches[best.second], forced);
  patches.erase(patches.begin() + static_cast<ptrdiff_t>(best.second));
  return true;
}

// Sorts by the first element, with `axis` counting last, so that neighbours along it come side by side.
void SortAlong(size_t axis, Region& patches) {
  std::sort(patches.begin(), patches.end(), [axis](const Patch& a, const Patch& b) {
    for (size_t other = 0; other < a.size(); ++other) {
      if (other != axis && a[other].begin != b[other].begin) return a[other].begin < b[other].begin;
    }
    return axis < a.size() && a[axis].begin < b[axis].begin;
  });
}

template <typename Test>
void JoinNeighbours(Region& patches, Test should_join) {
  Region joined;
  for (size_t i = 0; i < patches.size(); ++i) {
    if (i > 0 && should_join(joined.back(), i)) {
      joined.back() = Hull(joined.back(), patches[i], true);
    } else {
      joined.push_back(patches[i]);
    }
  }
  patches = std::move(joined);
}

void Shorten(Region& patches) {
  for (size_t axis = patches.front().size(); axis-- > 0;) {
    SortAlong(axis, patches);
    JoinNeighbours(patches, [&](const Patch& last, size_t i) { return WasteOfHull(last, patches[i], false) <= 0; });
  }
  SortAlong(SIZE_MAX, patches);
  const size_t in_each = patches.size() / kMostPatchesSearched + 1;
  JoinNeighbours(patches, [&](const Patch& /*last*/, size_t i) { return i % in_each != 0; });
}

std::string RangeText(const AxisRange& range, int64_t extent) {
  if (range.step == 1) return range.Count() == extent ? ":" : fmt::format("{}:{}", range.begin, range.end);
  if (range.end - 1 + range.step >= extent) return fmt::format("{}::{}", range.begin, range.step);
  return fmt::format("{}:{}:{}", range.begin, range.end, range.step);
}

}  // namespace

Patch PatchOf(const Box& box) {
  Patch patch(box.offset.size());
  for (size_t axis = 0; axis < patch.size(); ++axis)
    patch[axis] = {box.offset[axis], box.offset[axis] + box.extent[axis]};
  return patch;
}

Shape CornerOf(const Patch& patch) {
  Shape corner;
  for (const AxisRange& range : patch) corner.push_back(range.begin);
  return corner;
}

int64_t VolumeOf(const Patch& patch) {
  int64_t volume = 1;
  for (const AxisRange& range : patch) volume *= range.step == 1 ? range.end - range.begin : range.Count();
  return volume;
}

int64_t VolumeOf(const Region& region) {
  int64_t volume = 0;
  for (const Patch& patch : region) volume += VolumeOf(patch);
  return volume;
}

bool Holds(const Region& region, const Shape& coordinates) {
  return std::ranges::any_of(region, [&](const Patch& patch) {
    return std::ranges::equal(patch, coordinates, [](const AxisRange& range, int64_t index) {
      return index >= range.begin && index < range.end && (index - range.begin) % range.step == 0;
    });
  });
}

TensorView ViewOf(const TensorView& view, const Patch& patch) {
  TensorView part = view;
  for (size_t axis = 0; axis < patch.size(); ++axis) {
    part.data += patch[axis].begin * view.strides[axis] * BytesOf(view.type);
    part.shape[axis] = patch[axis].Count();
    part.strides[axis] *= patch[axis].step;
  }
  return part;
}

Patch BoundsOf(const Region& region) {
  Patch bounds = region.front();
  for (const Patch& patch : region) bounds = Hull(bounds, patch, false);
  return bounds;
}

Region Joined(Region patches, size_t most) {
  if (patches.size() < 2) return patches;
  if (patches.size() > kMostPatchesSearched) Shorten(patches);
  while (JoinBestPair(patches, false) || (patches.size() > most && JoinBestPair(patches, true))) {
  }
  SortAlong(SIZE_MAX, patches);
  return patches;
}

std::string IndexText(const Region& region, const Shape& shape) {
  std::string text;
  for (const Patch& patch : region) {
    text += text.empty() ? "[" : " + [";
    for (size_t axis = 0; axis < patch.size(); ++axis)
      text.append(axis == 0 ? "" : ", ").append(RangeText(patch[axis], shape[axis]));
    text += patch.empty() ? "...]" : "]";
  }
  return text;
}

}  // namespace dumpdiff
