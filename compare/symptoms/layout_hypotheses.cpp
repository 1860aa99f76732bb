// Ideas in which the axes are in another order, or were split and joined again in another.
#include <fmt/core.h>

#include <numeric>

#include "compare/symptoms/misplacement.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostAxesSwapped = 6;
constexpr size_t kMostAxesPermuted = 4;
constexpr double kOrdersTried = 4;

using AxisOrder = std::vector<size_t>;

// The golden's elements are taken as a tensor of `shape` and read with its axes in `order`.
auto Reordered(const Shape& shape, const AxisOrder& order) {
  return [&, strides = RowMajorStrides(shape)](int64_t rest) {
    int64_t source = 0;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      source += rest % shape[*axis] * strides[*axis];
      rest /= shape[*axis];
    }
    return source;
  };
}

// `order` must be its own inverse. The tested tensor may be stored in it, or may have been read as if stored in it.
template <typename Words>
bool TryBothWays(Symptom symptom, const Shape& shape, const AxisOrder& order, Misplacements& search, Words words) {
  Shape reordered;
  for (const size_t axis : order) reordered.push_back(shape[axis]);
  return search.Try(symptom, Reordered(shape, order), kOrdersTried, [&] { return words(true); }) ||
         (reordered != shape &&
          search.Try(symptom, Reordered(reordered, order), kOrdersTried, [&] { return words(false); }));
}

AxisOrder AxesOf(const Shape& shape) {
  AxisOrder axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

bool TrySwappedAxes(Misplacements& search) {
  const Shape& shape = search.evidence.golden.shape;
  const size_t rank = shape.size();
  const AxisOrder axes = AxesOf(shape);
  for (size_t second = rank; second-- > 1 && rank <= kMostAxesSwapped;) {
    for (size_t first = second; first-- > 0;) {
      if (shape[first] == 1 || shape[second] == 1) continue;
      AxisOrder order = axes;
      std::swap(order[first], order[second]);
      const auto words = [&](bool stored) {
        const bool oblong_matrix = first + 2 == rank && shape[first] != shape[second];
        return fmt::format("axes {} and {} are swapped{}", first, second,
                           !stored         ? " in reading"
                           : oblong_matrix ? ": stored column by column"
                                           : "");
      };
      if (TryBothWays(Symptom::kTransposed, shape, order, search, words)) return true;
    }
  }
  // Below four axes, reversing is one of the swaps.
  return rank >= 4 && TryBothWays(Symptom::kTransposed, shape, {axes.rbegin(), axes.rend()}, search, [](bool stored) {
           return stored ? "all axes are reversed: stored in Fortran order" : "all axes are reversed in reading";
         });
}

bool TryNzOrders(Misplacements& search) {
  const Shape& shape = search.evidence.golden.shape;
  if (shape.size() < 2) return false;
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  // NZ blocks are usually 32 bytes wide, but the matrix unit also leaves 16 columns of float32, and a golden may have a
  // wider type than the device.
  for (const int64_t block : {8, 16, 32, 4}) {
    if (columns % block != 0 || columns == block || rows == 1) continue;
    const Shape blocked = {ElementCount(shape) / rows / columns, rows, columns / block, block};
    const auto words = [&](bool stored) {
      return stored ? fmt::format("in NZ order, with blocks of {} columns, where the golden is ND", block)
                    : fmt::format("in ND order where the golden is NZ, with blocks of {} columns", block);
    };
    if (TryBothWays(Symptom::kNzLayout, blocked, {0, 2, 1, 3}, search, words)) return true;
  }
  return false;
}

bool TryOtherOrders(Misplacements& search) {
  const Shape& shape = search.evidence.golden.shape;
  AxisOrder order = AxesOf(shape);
  while (shape.size() > 2 && shape.size() <= kMostAxesPermuted && std::next_permutation(order.begin(), order.end())) {
    const auto words = [&] { return "stored with its axes in the order " + ShapeText({order.begin(), order.end()}); };
    if (search.Try(Symptom::kPermuted, Reordered(shape, order), kOrdersTried, words)) return true;
  }
  if (shape.empty() || shape.back() % 2 != 0 || shape.back() < 6) return false;
  return TryBothWays(Symptom::kPermuted, {ElementCount(shape) / shape.back(), 2, shape.back() / 2}, {0, 2, 1}, search,
                     [](bool stored) {
                       return stored ? "the two halves of each row are interleaved"
                                     : "each row has its even columns first, then its odd ones";
                     });
}

}  // namespace

bool TryAxisOrders(Misplacements& search) {
  return TrySwappedAxes(search) || TryNzOrders(search) || TryOtherOrders(search);
}

}  // namespace dumpdiff
