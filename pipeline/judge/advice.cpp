#include "pipeline/judge/advice.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compare/measure.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "formats/text/csv_writer.h"

namespace dumpdiff {
namespace {

constexpr size_t kMostAxisOrdersTried = 12;
constexpr size_t kMostAxesPermuted = 6;

struct AxisOrder {
  Shape axes;
  std::string words;
};

bool ValuesMatch(const TensorView& golden, const TensorView& tested, const Rule& rule) {
  return rule.Objection(Measure(golden, tested, rule.test)).empty();
}

Shape InAxisOrder(const Shape& values, const Shape& axes) {
  Shape ordered;
  for (const int64_t axis : axes) ordered.push_back(values[axis]);
  return ordered;
}

// The orders of the axes of `from` that give `to`, swaps first.
std::vector<AxisOrder> AxisOrdersBetween(const Shape& from, const Shape& to) {
  if (from.size() != to.size()) return {};
  std::vector<AxisOrder> orders;
  const auto offer = [&](const Shape& axes, std::string words) {
    const bool known = std::any_of(orders.begin(), orders.end(), [&](const AxisOrder& o) { return o.axes == axes; });
    if (known || orders.size() == kMostAxisOrdersTried || InAxisOrder(from, axes) != to) return;
    orders.push_back({axes, std::move(words)});
  };
  Shape axes(from.size());
  std::iota(axes.begin(), axes.end(), 0);
  for (size_t a = 0; a < axes.size(); ++a) {
    for (size_t b = a + 1; b < axes.size(); ++b) {
      std::swap(axes[a], axes[b]);
      offer(axes, fmt::format("a swap of axes {} and {}", a, b));
      std::swap(axes[a], axes[b]);
    }
  }
  while (axes.size() <= kMostAxesPermuted && std::next_permutation(axes.begin(), axes.end())) {
    offer(axes, "a transpose to the axis order " + ShapeText(axes));
  }
  return orders;
}

bool MatchesReshaped(const Tensor& golden, const Tensor& tested, const Rule& rule) {
  const auto reshaped = [](const TensorView& dense, const Shape& shape) {
    return TensorView::Dense(dense.data, dense.type, shape, dense.storage);
  };
  if (golden.view.IsDense()) return ValuesMatch(reshaped(golden.view, tested.view.shape), tested.view, rule);
  const Result<Tensor> dense = tested.view.IsDense() ? tested : MadeDense(tested);
  return dense && ValuesMatch(golden.view, reshaped(dense->view, golden.view.shape), rule);
}

}  // namespace

std::string StoredValueText(Wide value, ElementType type) {
  const bool narrow = IsFloat(type) && type != ElementType::kFloat64 && std::isfinite(value);
  return narrow ? fmt::format("{}", static_cast<float>(value)) : NumberText(value);
}

std::string ShapeAdvice(const Tensor& golden, const Tensor& tested, const Rule& rule, Diagnosis& diagnosis) {
  if (golden.view.Count() != tested.view.Count() || golden.view.Count() == 0) return "";
  if (MatchesReshaped(golden, tested, rule)) return "; a reshape would match";
  for (const AxisOrder& order : AxisOrdersBetween(tested.view.shape, golden.view.shape)) {
    TensorView turned = tested.view;
    turned.shape = golden.view.shape;
    turned.strides = InAxisOrder(tested.view.strides, order.axes);
    if (!ValuesMatch(golden.view, turned, rule)) continue;
    diagnosis = {Symptom::kTransposed, order.words + " would match"};
    return "; " + diagnosis.detail;
  }
  return "";
}

std::string ValueAdvice(const TensorView& golden, const TensorView& tested, const Comparison& comparison,
                        const std::vector<Offender>& offenders) {
  std::string advice;
  if (!offenders.empty()) {
    const Offender& first = offenders.front();
    advice =
        fmt::format("; first at {}: golden {}, tested {}", ShapeText(CoordinatesOf(first.flat_index, golden.shape)),
                    StoredValueText(first.golden, golden.type), StoredValueText(first.tested, tested.type));
  }
  const std::string tolerance = comparison.ruling.rule.NeededToleranceText(comparison.statistics);
  return tolerance.empty() ? advice : advice + "; " + tolerance;
}

}  // namespace dumpdiff
