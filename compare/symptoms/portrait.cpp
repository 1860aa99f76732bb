#include "compare/symptoms/portrait.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compare/measure.h"
#include "compare/offenders.h"
#include "compare/symptoms/sampling.h"
#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

constexpr int64_t kMostPictured = int64_t{1} << 18;
constexpr int64_t kMostCellsAcross = 64;
constexpr size_t kWorstListed = 10;
constexpr int kMostDecades = 12;

// The decades that float64 spans begin at 1e-324.
constexpr int kLeastDecade = -324;
constexpr int kDecades = 633;

// The binary exponent leaves two decades to choose from, which is several times faster than a logarithm.
size_t DecadeIndexOf(double positive) {
  static const std::array<double, kDecades + 1> kStarts = [] {
    std::array<double, kDecades + 1> starts{};
    for (int i = 0; i <= kDecades; ++i) starts[i] = std::pow(10.0, kLeastDecade + i);
    return starts;
  }();
  const auto field = static_cast<int>(std::bit_cast<uint64_t>(positive) >> 52);
  const int exponent = field > 0 ? field - 1023 : std::ilogb(positive);
  const auto index = static_cast<size_t>(exponent * (std::numbers::ln2 / std::numbers::ln10) - kLeastDecade);
  return index + (positive >= kStarts[index + 1] ? 1 : 0);
}

struct PicturedElement {
  double golden = 0;
  double tested = 0;
  double error = -1;  // infinite if only one side is finite
  int64_t index = 0;
};

Box PartAround(const Shape& shape, int64_t focus) {
  Box part = Box::Whole(shape);
  const Shape at = CoordinatesOf(std::clamp<int64_t>(focus, 0, ElementCount(shape) - 1), shape);
  for (size_t axis = 0; axis < shape.size() && ElementCount(part.extent) > kMostPictured; ++axis) {
    part.extent[axis] = std::max<int64_t>(kMostPictured / (ElementCount(part.extent) / shape[axis]), 1);
    part.offset[axis] = std::clamp<int64_t>(at[axis] - part.extent[axis] / 4, 0, shape[axis] - part.extent[axis]);
  }
  return part;
}

void AppendLeadingBits(uint64_t bits, int characters, std::string& text) {
  for (; characters > 0; --characters, bits <<= 6) text += static_cast<char>('0' + (bits >> 58));
}

void AppendCell(const PicturedElement& cell, std::string& text) {
  static_assert(kMostPictured == 1 << 18);
  AppendLeadingBits(static_cast<uint64_t>(cell.index) << 46, 3, text);
  for (const auto& [value, characters] : {std::pair(cell.golden, 5), {cell.tested, 5}, {cell.error, 4}})
    AppendLeadingBits(std::bit_cast<uint64_t>(std::isnan(value) ? NAN : value), characters, text);
}

class PortraitPainter {
 public:
  explicit PortraitPainter(Portrait& portrait) : portrait_(portrait) {
    const Shape& extent = portrait.part.extent;
    const int64_t count = ElementCount(extent);
    width_ = extent.empty() ? 1 : extent.back();
    // A long vector is folded into lines.
    if (width_ == count && count > kMostCellsAcross) width_ = std::bit_ceil(static_cast<uint64_t>(std::sqrt(count)));
    height_ = (count + width_ - 1) / width_;
    portrait.rows = std::min(height_, kMostCellsAcross);
    portrait.columns = std::min(width_, kMostCellsAcross);
    cells_.resize(portrait.rows * portrait.columns);
  }

  void Add(const ValueBlock& block) {
    int64_t row = block.first / width_;
    int64_t column = block.first % width_;
    const double squeeze = static_cast<double>(portrait_.columns) / static_cast<double>(width_);
    PicturedElement* line = nullptr;
    for (size_t i = 0; i < block.golden.size(); ++i) {
      if (i == 0 || column == 0) line = &cells_[row * portrait_.rows / height_ * portrait_.columns];
      const PicturedElement element{block.golden[i], block.tested[i], ErrorAt(block, i),
                                    block.first + static_cast<int64_t>(i)};
      PicturedElement& cell = line[static_cast<int64_t>(static_cast<double>(column) * squeeze)];
      if (element.error > cell.error) cell = element;
      Count(element);
      if (++column == width_) std::tie(row, column) = std::pair(row + 1, 0);
    }
  }

  void Finish() {
    std::erase_if(cells_, [](const PicturedElement& cell) { return cell.error < 0; });  // past a folded vector's end
    for (const PicturedElement& cell : cells_) AppendCell(cell, portrait_.elements);
    portrait_.width = width_;
    const auto used = [](int64_t count) { return count > 0; };
    const auto first = std::find_if(decades_.begin(), decades_.end(), used) - decades_.begin();
    const auto end = decades_.rend() - std::find_if(decades_.rbegin(), decades_.rend(), used);
    if (first < end) {
      const auto least = std::max(first, end - kMostDecades);
      portrait_.least_decade = least + kLeastDecade;
      portrait_.decades.assign(decades_.begin() + least, decades_.begin() + end);
      portrait_.decades[0] += std::reduce(decades_.begin(), decades_.begin() + least);
    }
  }

 private:
  static double ErrorAt(const ValueBlock& block, size_t i) {
    if (block.stored.Has64BitIntegers() && std::isfinite(block.tested[i] - block.golden[i])) {
      return static_cast<double>(block.stored.Difference(i));
    }
    if (SameValue(block.golden[i], block.tested[i])) return 0;
    const double error = std::abs(block.tested[i] - block.golden[i]);
    return std::isnan(error) ? HUGE_VAL : error;
  }

  void Count(const PicturedElement& element) {
    if (element.error == 0) {
      ++portrait_.equal;
      return;
    }
    ++(std::isinf(element.error) ? portrait_.nonfinite : decades_[DecadeIndexOf(element.error)]);
  }

  Portrait& portrait_;
  int64_t width_;
  int64_t height_;
  std::vector<PicturedElement> cells_;
  std::array<int64_t, kDecades> decades_{};
};

std::string ElementText(Wide value, ElementType type) {
  return IsFloat(type) ? fmt::format("{:.8g}", static_cast<double>(value)) : fmt::format("{:.0f}", value);
}

std::vector<WorstElement> WorstUnder(const Rule& rule, const TensorView& golden, const TensorView& tested,
                                     const Shape& corner) {
  std::vector<WorstElement> worst;
  for (const Offender& one : WorstOffenders(golden, tested, rule, Measure(golden, tested, rule.test), kWorstListed)) {
    const auto error =
        static_cast<double>(rule.test.formula == Formula::kUlp ? std::abs(one.tested - one.golden) : one.error);
    Shape at = CoordinatesOf(one.flat_index, golden.shape);
    for (size_t axis = 0; axis < std::min(corner.size(), at.size()); ++axis) at[axis] += corner[axis];
    worst.push_back({ShapeText(at), ElementText(one.golden, golden.type), ElementText(one.tested, tested.type),
                     fmt::format("{:.4g}", std::isnan(error) ? HUGE_VAL : error)});
  }
  return worst;
}

}  // namespace

Portrait MakePortrait(const TensorView& golden, const TensorView& tested, int64_t focus) {
  Portrait portrait{golden.shape};
  if (golden.Count() == 0) return portrait;
  portrait.part = PartAround(golden.shape, focus);
  const TensorView golden_part = golden.Slice(portrait.part);
  const TensorView tested_part = tested.Slice(portrait.part);
  PortraitPainter painter(portrait);
  const std::array<FlatRange, 1> everything = {{{0, golden_part.Count()}}};
  WalkValues(golden_part, tested_part, everything, [&](const ValueBlock& block) {
    painter.Add(block);
    return true;
  });
  painter.Finish();
  return portrait;
}

std::vector<WorstElement> WorstElements(const TensorView& golden, const TensorView& tested, const Rule& rule,
                                        const Shape& corner) {
  std::vector<WorstElement> wrong = WorstUnder(rule, golden, tested, corner);
  return wrong.empty() ? WorstUnder({.match = {true, true}}, golden, tested, corner) : wrong;
}

}  // namespace dumpdiff
