#include "pipeline/tools/inspect/tensor_facts.h"

#include <algorithm>
#include <cmath>

#include "compare/measure.h"
#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

constexpr int kHistogramBins = 10;

std::vector<int64_t> BothEnds(int64_t size) {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < size; ++i) {
    if (i == TensorFacts::kCornerSize) i = std::max(i, size - TensorFacts::kCornerSize);
    indices.push_back(i);
  }
  return indices;
}

std::vector<CornerRow> CornersOf(const TensorView& view) {
  std::vector<CornerRow> corners;
  if (view.Count() == 0) return corners;
  const int64_t columns = view.shape.empty() ? 1 : view.shape.back();
  for (const int64_t row : BothEnds(view.Count() / columns)) {
    CornerRow& corner = corners.emplace_back(CornerRow{CoordinatesOf(row * columns, view.shape)});
    if (!corner.index.empty()) corner.index.pop_back();
    for (const int64_t column : BothEnds(columns)) {
      corner.values.push_back(DecodeExactly(view.type, view.Element(row * columns + column)));
    }
  }
  return corners;
}

Histogram HistogramOf(const TensorView& view, const SideTotals& totals) {
  if (totals.finite == 0) return {};
  const auto least = static_cast<double>(totals.min);
  const Wide range = static_cast<Wide>(static_cast<double>(totals.max)) - least;
  // A few integers get a bin each.
  const bool few_integers = !IsFloat(view.type) && range < kHistogramBins;
  const int bins = few_integers || range == 0 ? static_cast<int>(range) + 1 : kHistogramBins;
  Histogram histogram{.counts = std::vector<int64_t>(bins)};
  for (int i = 0; i <= bins; ++i) {
    histogram.edges.push_back(static_cast<double>(least + (few_integers ? i : range * i / bins)));
  }
  const auto inner = std::span(histogram.edges).subspan(1, bins - 1);
  const FlatRange all{0, view.Count()};
  WalkValues(view, view, {&all, 1}, [&](const ValueBlock& block) {
    for (const double value : block.tested) {
      size_t bin = 0;
      for (const double edge : inner) bin += value >= edge ? 1 : 0;
      histogram.counts[bin] += std::isfinite(value) ? 1 : 0;
    }
    return true;
  });
  return histogram;
}

}  // namespace

TensorFacts FactsOf(const TensorEntry& entry, bool in_detail) {
  const Result<Tensor> tensor = entry.load();
  if (!tensor) return {.name = entry.name, .error = tensor.error().message};
  const TensorView& view = tensor->view;
  TensorFacts facts{entry.name, entry.note, "", view.type, view.shape, MeasureAlone(view)};
  if (in_detail) {
    facts.corners = CornersOf(view);
    facts.histogram = HistogramOf(view, facts.totals);
  }
  const Status intact = tensor->CheckIntact();
  return intact ? facts : TensorFacts{.name = entry.name, .error = intact.error().message};
}

}  // namespace dumpdiff
