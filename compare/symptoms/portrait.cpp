#include "compare/symptoms/portrait.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "compare/measure.h"
#include "compare/offenders.h"
#include "compare/simd/picture_kernel.h"
#include "compare/symptoms/sampling.h"
#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

constexpr int64_t kMostPictured = int64_t{1} << 18;
constexpr int64_t kMostCellsAcross = 64;
constexpr size_t kCellCharacters = 17;
constexpr size_t kWorstListed = 10;
constexpr int kMostDecades = 12;

// The decades that float64 spans begin at 1e-324.
constexpr int kLeastDecade = -324;
constexpr int kDecades = 633;

class DecadeCounter {
 public:
  void Add(std::span<const double> errors, const ErrorTally& tally) {
    const int64_t unequal = std::ssize(errors) - tally.zeros;
    equal_ += tally.zeros;
    if (unequal == 0) return;
    int64_t counted = std::ssize(errors) - tally.finite;
    nonfinite_ += counted;
    const int64_t highest = std::ranges::upper_bound(Starts(), tally.largest_finite) - Starts().begin() - 1;
    // Decades further down would not be told apart in the end.
    const int64_t lowest = std::max<int64_t>(highest - kMostDecades + 1, 0);
    for (int64_t place = highest; counted < unequal; --place) {
      const int64_t from_here = place == lowest ? unequal : CountAtLeast(errors, Starts()[place]);
      counts_[place] += from_here - counted;
      counted = from_here;
    }
  }

  void Finish(Portrait& portrait) const {
    portrait.equal = equal_;
    portrait.nonfinite = nonfinite_;
    const auto used = [](int64_t count) { return count > 0; };
    const auto first = std::find_if(counts_.begin(), counts_.end(), used) - counts_.begin();
    const auto end = counts_.rend() - std::find_if(counts_.rbegin(), counts_.rend(), used);
    if (first >= end) return;
    const auto least = std::max(first, end - kMostDecades);
    portrait.least_decade = least + kLeastDecade;
    portrait.decades.assign(counts_.begin() + least, counts_.begin() + end);
    portrait.decades[0] += std::reduce(counts_.begin(), counts_.begin() + least);
  }

 private:
  static const std::array<double, kDecades>& Starts() {
    static const auto kStarts = [] {
      std::array<double, kDecades> starts{};
      for (int place = 1; place < kDecades; ++place) starts[place] = std::pow(10.0, kLeastDecade + place);
      return starts;
    }();
    return kStarts;
  }

  std::array<int64_t, kDecades> counts_{};
  int64_t equal_ = 0;
  int64_t nonfinite_ = 0;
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

char* WriteLeadingBits(uint64_t bits, int characters, char* text) {
  for (; characters > 0; --characters, bits <<= 6) *text++ = static_cast<char>('0' + (bits >> 58));
  return text;
}

void AppendCell(const Probe& element, double error, std::string& text) {
  static_assert(kMostPictured == 1 << 18);
  std::array<char, kCellCharacters> cell;
  char* end = WriteLeadingBits(static_cast<uint64_t>(element.index) << 46, 3, cell.data());
  for (const auto& [value, characters] : {std::pair(element.golden, 5), {element.tested, 5}, {error, 4}})
    end = WriteLeadingBits(std::bit_cast<uint64_t>(std::isnan(value) ? NAN : value), characters, end);
  text.append(cell.data(), cell.size());
}

// Infinite if only one side is finite.
double ErrorAt(const ValueBlock& block, size_t i) {
  if (block.stored.Has64BitIntegers() && std::isfinite(block.tested[i] - block.golden[i])) {
    return static_cast<double>(block.stored.Difference(i));
  }
  if (SameValue(block.golden[i], block.tested[i])) return 0;
  const double error = std::abs(block.tested[i] - block.golden[i]);
  return std::isnan(error) ? HUGE_VAL : error;
}

ErrorTally FindErrors(const ValueBlock& block, std::vector<double>& errors) {
  errors.resize(block.golden.size());
  ErrorTally tally = Subtract(block.golden, block.tested, errors.data());
  if (!block.stored.Has64BitIntegers() && tally.finite == std::ssize(errors)) return tally;
  tally = {};
  for (size_t i = 0; i < errors.size(); ++i) tally.Add(errors[i] = ErrorAt(block, i));
  return tally;
}

// Finds the first of the largest errors in each cell: down the columns of a line of cells, and then across.
class CellPainter {
 public:
  explicit CellPainter(Portrait& portrait) : portrait_(portrait) {
    const Shape& extent = portrait.part.extent;
    const int64_t count = ElementCount(extent);
    int64_t& width = portrait.width = extent.empty() ? 1 : extent.back();
    // A long vector is folded into lines.
    if (width == count && count > kMostCellsAcross) width = std::bit_ceil(static_cast<uint64_t>(std::sqrt(count)));
    height_ = (count + width - 1) / width;
    portrait.rows = std::min(height_, kMostCellsAcross);
    portrait.columns = std::min(width, kMostCellsAcross);
    largest_.assign(width, kNoError);
    rows_.resize(width);
    const double squeeze = static_cast<double>(portrait.columns) / static_cast<double>(width);
    const auto cell_of = [&](int64_t column) { return static_cast<int64_t>(static_cast<double>(column) * squeeze); };
    for (int64_t column = 1; column <= width; ++column) {
      if (column == width || cell_of(column) != cell_of(column - 1)) cell_ends_.push_back(column);
    }
  }

  // The errors come in order, without gaps.
  void Add(std::span<const double> errors) {
    while (!errors.empty()) {
      if (column_ == portrait_.width) {
        column_ = 0;
        if (++row_ * portrait_.rows >= (line_ + 1) * height_) EndLine();
      }
      const int64_t length = std::min(portrait_.width - column_, std::ssize(errors));
      KeepLarger(errors.first(length), static_cast<double>(row_), &largest_[column_], &rows_[column_]);
      column_ += length;
      errors = errors.subspan(length);
    }
  }

  void Finish(const TensorView& golden, const TensorView& tested) {
    EndLine();
    const std::vector<Probe> elements = ProbesAt(golden, tested, indices_);
    portrait_.elements.reserve(elements.size() * kCellCharacters);
    for (size_t i = 0; i < elements.size(); ++i) AppendCell(elements[i], errors_[i], portrait_.elements);
  }

 private:
  static constexpr double kNoError = -1;

  void EndLine() {
    int64_t begin = 0;
    for (const int64_t end : cell_ends_) {
      // Two loops without branches, since there is no telling which column wins.
      double largest = kNoError;
      for (int64_t column = begin; column < end; ++column) largest = std::max(largest, largest_[column]);
      if (largest == kNoError) break;  // past a folded vector's end
      int64_t first = INT64_MAX;
      for (int64_t column = begin; column < end; ++column) {
        const int64_t index = static_cast<int64_t>(rows_[column]) * portrait_.width + column;
        first = std::min(first, index + int64_t{largest_[column] < largest} * kMostPictured);
      }
      indices_.push_back(first);
      errors_.push_back(largest);
      begin = end;
    }
    std::ranges::fill(largest_, kNoError);
    ++line_;
  }

  Portrait& portrait_;
  int64_t height_;
  int64_t line_ = 0;
  int64_t row_ = 0;
  int64_t column_ = 0;
  std::vector<int64_t> cell_ends_;  // in columns
  std::vector<double> largest_;     // by column, in the line at hand
  std::vector<double> rows_;        // where those are
  std::vector<int64_t> indices_;    // by cell
  std::vector<double> errors_;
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
  CellPainter cells(portrait);
  DecadeCounter decades;
  std::vector<double> errors;
  const std::array<FlatRange, 1> everything = {{{0, golden_part.Count()}}};
  WalkValues(golden_part, tested_part, everything, [&](const ValueBlock& block) {
    const ErrorTally tally = FindErrors(block, errors);
    cells.Add(errors);
    decades.Add(errors, tally);
    return true;
  });
  cells.Finish(golden_part, tested_part);
  decades.Finish(portrait);
  return portrait;
}

std::vector<WorstElement> WorstElements(const TensorView& golden, const TensorView& tested, const Rule& rule,
                                        const Shape& corner) {
  std::vector<WorstElement> wrong = WorstUnder(rule, golden, tested, corner);
  return wrong.empty() ? WorstUnder({.match = {true, true}}, golden, tested, corner) : wrong;
}

}  // namespace dumpdiff
