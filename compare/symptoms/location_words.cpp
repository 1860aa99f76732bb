#include <fmt/core.h>

#include <bit>

#include "compare/symptoms/locate.h"

namespace dumpdiff {
namespace {

struct Noun {
  std::string one;
  std::string many;
};

Noun NounOf(size_t axis, size_t rank, std::string_view axes) {
  switch (axes.size() == rank ? axes[axis] : ' ') {
    case 'B':
      return {"batch", "batches"};
    case 'N':
      return {"head", "heads"};
    case 'S':
    case 'T':
      return {"position", "positions"};
    case 'D':
    case 'H':
      return {"channel", "channels"};
    default:
      break;
  }
  const std::string many = AxisWords(axis, rank);
  return {axis + 2 < rank ? fmt::format("axis {}'s slice", axis) : many.substr(0, many.size() - 1), many};
}

// Kernels work in blocks whose size is a power of two, and move memory in units of 32 bytes. `bytes` is that of an
// element if the axis is the last one.
std::string AlignmentWords(const AxisRange& range, int64_t extent, int64_t bytes) {
  constexpr int64_t kLeastBlock = 8;
  const int64_t count = range.Count();
  const int64_t block = std::max(kLeastBlock, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count) + 1)));
  if (range.end == extent && range.begin % block == 0) {
    const bool past_unit = bytes > 0 && count * bytes < 32 && range.begin * bytes % 32 == 0;
    return past_unit ? ", after the last multiple of 32 bytes"
                     : fmt::format(", after the last full block of {}", block);
  }
  if (count >= kLeastBlock && std::has_single_bit(static_cast<uint64_t>(count)) && range.begin % count == 0)
    return fmt::format(", which is block {} in blocks of {}", range.begin / count, count);
  for (const int64_t unit : {32, 16}) {
    if (bytes > 0 && range.begin > 0 && range.begin * bytes % unit == 0)
      return fmt::format(", from a multiple of {} bytes on", unit);
  }
  return "";
}

std::string RangeWords(const AxisRange& range, int64_t extent, const Noun& noun, int64_t bytes) {
  const int64_t count = range.Count();
  if (count == 1) return fmt::format("{} {}{}", noun.one, range.begin, range.end == extent ? ", the last" : "");
  if (range.step > 1)
    return fmt::format("one of every {} {} from {} to {}", range.step, noun.many, range.begin, range.end - 1);
  const std::string which = range.end == extent ? fmt::format("the last {} of {} {}", count, extent, noun.many)
                            : range.begin == 0
                                ? fmt::format("the first {} of {} {}", count, extent, noun.many)
                                : fmt::format("the {} from {} to {}", noun.many, range.begin, range.end - 1);
  return which + AlignmentWords(range, extent, bytes);
}

std::string PatchWords(const Patch& patch, const Shape& shape, ElementType type, std::string_view axes) {
  std::string words;
  for (size_t axis = 0; axis < patch.size(); ++axis) {
    if (patch[axis].Count() == shape[axis]) continue;
    const auto bytes = static_cast<int64_t>(axis + 1 == patch.size() ? BytesOf(type) : 0);
    words += words.empty() ? "in " : ", and there in ";
    words += RangeWords(patch[axis], shape[axis], NounOf(axis, shape.size(), axes), bytes);
  }
  return words;
}

}  // namespace

std::string AxisWords(size_t axis, size_t rank) {
  if (rank == 1) return "elements";
  if (axis + 1 == rank) return "columns";
  return axis + 2 == rank ? "rows" : fmt::format("slices of axis {}", axis);
}

std::string LocationWords(const Location& location, const Shape& shape, ElementType type, std::string_view axes) {
  const Region& region = location.region;
  std::string words;
  if (VolumeOf(region) == std::ssize(region) && VolumeOf(region) < ElementCount(shape)) {
    for (const Patch& cell : region) words += (words.empty() ? "at " : " and ") + ShapeText(CornerOf(cell));
  } else if (const std::optional<Bands>& bands = location.bands) {
    words = fmt::format("in {} of every {} {}, from {} on", bands->width, bands->period,
                        NounOf(bands->axis, shape.size(), axes).many, bands->first);
  } else if (region.size() > 2) {
    words = fmt::format("in {}{} blocks, the first of them {}", location.filling == Filling::kEven ? "" : "parts of ",
                        region.size(), PatchWords(region.front(), shape, type, axes));
  } else {
    words = PatchWords(region.front(), shape, type, axes);
    if (region.size() == 2) words += "; also " + PatchWords(region.back(), shape, type, axes);
    const bool is_even = location.filling == Filling::kEven;
    if (words.empty()) words = is_even ? "everywhere" : "all over the tensor";
    if (location.filling == Filling::kClumps) words = "in patches " + words;
  }
  return location.outside == 0 ? words : fmt::format("{}, but for {} elsewhere", words, location.outside);
}

}  // namespace dumpdiff
