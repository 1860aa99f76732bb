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

// Errors are counted by decade, and after those the zeros and the infinite ones.
constexpr int kPlaceOfZero = kDecades;
constexpr int kPlaceOfInfinity = kDecades + 1;

// The binary exponent leaves two decades to choose from, which is several times faster than a logarithm.
class DecadeTable {
 public:
  DecadeTable() {
    for (size_t field = 1; field + 1 < by_field_.size(); ++field) {
      const int place = LowerPlaceOf(static_cast<int>(field) - 1023);
      const Choice& before = by_field_[field - 1];
      by_field_[field] = {before.place == place ? before.next_start : StartOf(place + 1), place};
    }
    by_field_.front() = {NAN, kPlaceOfZero};
    by_field_.back() = {NAN, kPlaceOfInfinity};
  }

  int PlaceOf(double error) const {
    const auto bits = std::bit_cast<uint64_t>(error);
    if (const bool is_subnormal = bits - 1 < (uint64_t{1} << 52) - 1; is_subnormal) {
      const int place = LowerPlaceOf(std::ilogb(error));
      return place + (error >= StartOf(place + 1) ? 1 : 0);
    }
    const Choice& choice = by_field_[bits >> 52];
    return choice.place + (error >= choice.next_start ? 1 : 0);
  }

 private:
  struct Choice {
    double next_start = 0;
    int place = 0;
  };

  static int LowerPlaceOf(int exponent) {
    return static_cast<int>(exponent * (std::numbers::ln2 / std::numbers::ln10) - kLeastDecade);
  }
  static double StartOf(int place) { return std::pow(10.0, kLeastDecade + place); }

  std::array<Choice, 2048> by_field_;
};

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
    static const DecadeTable kTable;
    const int64_t count = std::ssize(block.golden);
    errors_.resize(count);
    for (int64_t i = 0; i < count; ++i) errors_[i] = std::abs(block.tested[i] - block.golden[i]);
    const bool is_rounded = block.stored.Has64BitIntegers();
    for (int64_t i = 0; i < count; ++i) {
      if (is_rounded || std::isnan(errors_[i])) errors_[i] = ErrorAt(block, i);
      ++counts_[i % counts_.size()][kTable.PlaceOf(errors_[i])];
    }
    const double squeeze = static_cast<double>(portrait_.columns) / static_cast<double>(width_);
    for (int64_t i = 0; i < count;) {
      const int64_t row = (block.first + i) / width_;
      PicturedElement* line = &cells_[row * portrait_.rows / height_ * portrait_.columns];
      for (int64_t column = (block.first + i) % width_; column < width_ && i < count; ++column, ++i) {
        PicturedElement& cell = line[static_cast<int64_t>(static_cast<double>(column) * squeeze)];
        if (errors_[i] > cell.error) cell = {block.golden[i], block.tested[i], errors_[i], block.first + i};
      }
    }
  }

  void Finish() {
    std::erase_if(cells_, [](const PicturedElement& cell) { return cell.error < 0; });  // past a folded vector's end
    for (const PicturedElement& cell : cells_) AppendCell(cell, portrait_.elements);
    portrait_.width = width_;
    std::array<int64_t, kDecades> decades{};
    for (const auto& counts : counts_) {
      std::transform(decades.begin(), decades.end(), counts.begin(), decades.begin(), std::plus());
      portrait_.equal += counts[kPlaceOfZero];
      portrait_.nonfinite += counts[kPlaceOfInfinity];
    }
    const auto used = [](int64_t count) { return count > 0; };
    const auto first = std::find_if(decades.begin(), decades.end(), used) - decades.begin();
    const auto end = decades.rend() - std::find_if(decades.rbegin(), decades.rend(), used);
    if (first < end) {
      const auto least = std::max(first, end - kMostDecades);
      portrait_.least_decade = least + kLeastDecade;
      portrait_.decades.assign(decades.begin() + least, decades.begin() + end);
      portrait_.decades[0] += std::reduce(decades.begin(), decades.begin() + least);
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

  Portrait& portrait_;
  int64_t width_;
  int64_t height_;
  std::vector<PicturedElement> cells_;
  std::vector<double> errors_;  // of the block at hand
  // Neighbours count in different ones, so that none waits for the sum before it.
  std::array<std::array<int32_t, kPlaceOfInfinity + 1>, 4> counts_{};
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
