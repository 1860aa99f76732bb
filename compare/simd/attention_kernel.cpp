// The lanes of a vector hold different query rows. Both matrix products then broadcast from keys and values as they
// lie, without repacking, and the running softmax needs no reduction across lanes.
#include "compare/simd/attention_kernel.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/attention_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kMostRowLanes = 8;
using RowTag = hn::CappedTag<double, kMostRowLanes>;
using Rows = hn::Vec<RowTag>;

// These take three named vectors, because scalable vectors cannot be put in an array.
template <size_t kVectors>
HWY_INLINE void LoadLine(const double* from, Rows& a, Rows& b, Rows& c) {
  const RowTag tag;
  a = hn::Load(tag, from);
  b = kVectors > 1 ? hn::Load(tag, from + hn::Lanes(tag)) : a;
  c = kVectors > 2 ? hn::Load(tag, from + 2 * hn::Lanes(tag)) : a;
}

template <size_t kVectors>
HWY_INLINE void StoreLine(Rows a, Rows b, Rows c, double* to) {
  const RowTag tag;
  hn::Store(a, tag, to);
  if constexpr (kVectors > 1) hn::Store(b, tag, to + hn::Lanes(tag));
  if constexpr (kVectors > 2) hn::Store(c, tag, to + 2 * hn::Lanes(tag));
}

template <size_t kVectors>
HWY_INLINE void AddScaledLine(double factor, Rows x, Rows y, Rows z, Rows& a, Rows& b, Rows& c) {
  const Rows broadcast = hn::Set(RowTag(), factor);
  a = hn::MulAdd(broadcast, x, a);
  if constexpr (kVectors > 1) b = hn::MulAdd(broadcast, y, b);
  if constexpr (kVectors > 2) c = hn::MulAdd(broadcast, z, c);
}

// sums[i] += factors[i * across + k * along] * lines[k], for four i and all k. The twelve sums, three operands and one
// broadcast fill the sixteen registers of AVX2.
template <size_t kVectors>
HWY_INLINE void AddFourProducts(const double* lines, size_t depth, const double* factors, size_t across, size_t along,
                                double* sums) {
  const size_t width = kVectors * hn::Lanes(RowTag());
  Rows a0, b0, c0, a1, b1, c1, a2, b2, c2, a3, b3, c3, x, y, z;
  LoadLine<kVectors>(sums, a0, b0, c0);
  LoadLine<kVectors>(sums + width, a1, b1, c1);
  LoadLine<kVectors>(sums + 2 * width, a2, b2, c2);
  LoadLine<kVectors>(sums + 3 * width, a3, b3, c3);
  for (size_t k = 0; k < depth; ++k, lines += width, factors += along) {
    LoadLine<kVectors>(lines, x, y, z);
    AddScaledLine<kVectors>(factors[0], x, y, z, a0, b0, c0);
    AddScaledLine<kVectors>(factors[across], x, y, z, a1, b1, c1);
    AddScaledLine<kVectors>(factors[2 * across], x, y, z, a2, b2, c2);
    AddScaledLine<kVectors>(factors[3 * across], x, y, z, a3, b3, c3);
  }
  StoreLine<kVectors>(a0, b0, c0, sums);
  StoreLine<kVectors>(a1, b1, c1, sums + width);
  StoreLine<kVectors>(a2, b2, c2, sums + 2 * width);
  StoreLine<kVectors>(a3, b3, c3, sums + 3 * width);
}

// Highway's Exp turns NaN into 0, which would hide a broken input.
HWY_INLINE Rows ExpKeepingNan(Rows x) { return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(RowTag(), x)); }

void MaskScores(const AttentionBand::Panel& panel, int64_t first_key, size_t count, double* scores) {
  const RowTag tag;
  const Rows hidden = hn::Set(tag, -std::numeric_limits<double>::infinity());
  for (size_t row = 0; row < panel.width; row += hn::Lanes(tag)) {
    const Rows first = hn::Load(tag, panel.first_key + row);
    const Rows last = hn::Load(tag, panel.last_key + row);
    for (size_t k = 0; k < count; ++k) {
      const Rows key = hn::Set(tag, static_cast<double>(first_key + static_cast<int64_t>(k)));
      double* at = scores + k * panel.width + row;
      hn::Store(hn::IfThenElse(hn::Or(hn::Lt(key, first), hn::Gt(key, last)), hidden, hn::Load(tag, at)), tag, at);
    }
  }
}

// If this block has a larger score than the earlier ones, their sums are rescaled too.
void TurnScoresIntoWeights(const AttentionBand::Panel& panel, size_t count, double* scores) {
  const RowTag tag;
  const size_t width = panel.width;
  for (size_t row = 0; row < width; row += hn::Lanes(tag)) {
    const Rows earlier = hn::Load(tag, panel.largest + row);
    Rows largest = earlier;
    for (size_t k = 0; k < count; ++k) largest = hn::Max(largest, hn::Load(tag, scores + k * width + row));
    const Rows shrink = ExpKeepingNan(hn::Sub(earlier, largest));
    Rows sum = hn::Mul(hn::Load(tag, panel.sum + row), shrink);
    for (size_t k = 0; k < count; ++k) {
      const Rows weight = ExpKeepingNan(hn::Sub(hn::Load(tag, scores + k * width + row), largest));
      hn::Store(weight, tag, scores + k * width + row);
      sum = hn::Add(sum, weight);
    }
    hn::Store(largest, tag, panel.largest + row);
    hn::Store(sum, tag, panel.sum + row);
    if (hn::AllTrue(tag, hn::Eq(earlier, largest))) continue;
    for (size_t i = 0; i < panel.padded_value_size; ++i) {
      double* at = panel.outputs + i * width + row;
      hn::Store(hn::Mul(hn::Load(tag, at), shrink), tag, at);
    }
  }
}

template <size_t kVectors>
void AbsorbInPanel(const AttentionBand::Panel& panel, const KeyBlock& block) {
  const int64_t first = std::max(block.first, panel.seen_by_any.first);
  const int64_t last = std::min(block.first + static_cast<int64_t>(block.count) - 1, panel.seen_by_any.last);
  if (last < first) return;
  const size_t skipped = first - block.first;
  const size_t count = last - first + 1;
  HWY_ALIGN_MAX double scores[kBlockKeys * kVectors * kMostRowLanes];
  std::fill_n(scores, (count + 3) / 4 * 4 * panel.width, 0.0);
  for (size_t k = 0; k < count; k += 4) {
    AddFourProducts<kVectors>(panel.queries, panel.key_size, &block.keys[(skipped + k) * block.key_stride],
                              block.key_stride, 1, scores + k * panel.width);
  }
  if (first < panel.seen_by_all.first || last > panel.seen_by_all.last) MaskScores(panel, first, count, scores);
  TurnScoresIntoWeights(panel, count, scores);
  for (size_t i = 0; i < panel.padded_value_size; i += 4) {
    AddFourProducts<kVectors>(scores, count, &block.values[skipped * block.value_stride + i], 1, block.value_stride,
                              panel.outputs + i * panel.width);
  }
}

size_t RowLanesOnTarget() { return hn::Lanes(RowTag()); }

void AbsorbOnTarget(const AttentionBand::Panel& panel, const KeyBlock& block) {
  const size_t vectors = panel.width / RowLanesOnTarget();
  if (vectors == 1) AbsorbInPanel<1>(panel, block);
  if (vectors == 2) AbsorbInPanel<2>(panel, block);
  if (vectors == 3) AbsorbInPanel<3>(panel, block);
}

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(RowLanesOnTarget);
HWY_EXPORT(AbsorbOnTarget);

namespace {

constexpr size_t kCacheLineDoubles = 8;

size_t RoundUp(size_t value, size_t step) { return (value + step - 1) / step * step; }

}  // namespace

// The kernel takes keys four at a time, so it may read three rows past the last, and ignores their scores.
KeyBlock::KeyBlock(size_t key_size, size_t value_size)
    : key_stride(key_size + kCacheLineDoubles),
      value_stride(value_size + kCacheLineDoubles),
      keys((kBlockKeys + 3) * key_stride),
      values(kBlockKeys * value_stride) {}

AttentionBand::AttentionBand(size_t rows, size_t key_size, size_t value_size) : value_size_(value_size) {
  const size_t lanes = HWY_DYNAMIC_DISPATCH(RowLanesOnTarget)();
  const size_t padded_value_size = RoundUp(value_size, 4);
  panel_rows_ = 3 * lanes;
  memory_.resize(RoundUp(rows, lanes) * (key_size + padded_value_size + 4) + kCacheLineDoubles);
  void* start = memory_.data();
  size_t space = memory_.size() * sizeof(double);
  auto* next = static_cast<double*>(std::align(kCacheLineDoubles * sizeof(double), 0, start, space));
  for (size_t row = 0; row < rows; row += panel_rows_) {
    const size_t width = std::min(panel_rows_, RoundUp(rows - row, lanes));
    const auto take = [&](size_t lines) { return std::exchange(next, next + lines * width); };
    panels_.push_back({width, key_size, padded_value_size, take(key_size), take(padded_value_size), take(1), take(1),
                       take(1), take(1), KeyRange{INT64_MAX, -1}, KeyRange{0, INT64_MAX}});
    // The running maximum starts finite, since a masked score minus -inf would be NaN.
    std::fill_n(panels_.back().largest, width, std::numeric_limits<double>::lowest());
  }
}

void AttentionBand::SetRow(size_t row, const double* query, KeyRange visible) {
  if (visible.last < visible.first) return;
  Panel& panel = panels_[row / panel_rows_];
  const size_t lane = row % panel_rows_;
  for (size_t i = 0; i < panel.key_size; ++i) panel.queries[i * panel.width + lane] = query[i];
  panel.first_key[lane] = static_cast<double>(visible.first);
  panel.last_key[lane] = static_cast<double>(visible.last);
  panel.seen_by_any = {std::min(panel.seen_by_any.first, visible.first),
                       std::max(panel.seen_by_any.last, visible.last)};
  panel.seen_by_all = {std::max(panel.seen_by_all.first, visible.first),
                       std::min(panel.seen_by_all.last, visible.last)};
}

void AttentionBand::Absorb(const KeyBlock& block) {
  for (const Panel& panel : panels_) HWY_DYNAMIC_DISPATCH(AbsorbOnTarget)(panel, block);
}

double AttentionBand::FinishRow(size_t row, double* output) const {
  const Panel& panel = panels_[row / panel_rows_];
  const size_t lane = row % panel_rows_;
  const double sum = panel.sum[lane];
  for (size_t i = 0; i < value_size_; ++i) output[i] = panel.outputs[i * panel.width + lane] / sum;
  return panel.largest[lane] + std::log(sum);
}

}  // namespace dumpdiff
#endif
