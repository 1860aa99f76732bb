#include "pipeline/library/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace dumpdiff {
namespace {

template <typename... Args>
[[noreturn]] void RefuseArgument(fmt::format_string<Args...> format, Args&&... args) {
  throw std::invalid_argument(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace

void Buffer::RequireCount(size_t count) const {
  if (CheckedElementCount(ShapeOf(shape)) != static_cast<int64_t>(count)) {
    RefuseArgument("the shape {} does not fit a vector of {} elements", ShapeText(ShapeOf(shape)), count);
  }
}

TensorView CheckedView(const Buffer& buffer) {
  const std::optional<ElementType> type = ParseElementType(buffer.dtype);
  if (!type) RefuseArgument("there is no element type named '{}'", buffer.dtype);
  const Shape shape = ShapeOf(buffer.shape);
  const Shape strides = ShapeOf(buffer.strides);
  const std::optional<int64_t> count = CheckedElementCount(shape);
  if (!count) RefuseArgument("the shape {} is negative or too large", ShapeText(shape));
  if (*count > 0 && buffer.data == nullptr) RefuseArgument("a buffer of {} elements has no data", *count);
  TensorView view = TensorView::Dense(buffer.data, *type, shape);
  if (strides.empty()) return view;
  const auto impossible = [](int64_t stride) { return stride < 0 || stride > kMaxElements; };
  if (strides.size() != shape.size() || std::ranges::any_of(strides, impossible)) {
    RefuseArgument("the strides {} are negative or do not fit the shape {}", ShapeText(strides), ShapeText(shape));
  }
  view.strides = strides;
  return view;
}

Tensor CheckedTensor(Buffer buffer) {
  const bool is_complex = buffer.dtype == "complex32" || buffer.dtype == "complex64" || buffer.dtype == "complex128";
  if (!is_complex) return {CheckedView(buffer)};
  buffer.dtype = buffer.dtype == "complex32" ? "float16" : buffer.dtype == "complex64" ? "float32" : "float64";
  buffer.shape.push_back(2);
  for (int64_t& stride : buffer.strides) stride = 2 * std::clamp<int64_t>(stride, -1, kMaxElements);
  if (!buffer.strides.empty()) buffer.strides.push_back(1);
  return {CheckedView(buffer), nullptr, Numbers::kComplex};
}

RuleChoice CheckedRuleChoice(const CompareOptions& options) {
  for (const auto& [name, value] : {std::pair("rtol", options.rtol), {"atol", options.atol}, {"ulp", options.ulp}}) {
    if (value && (!std::isfinite(*value) || *value < 0)) RefuseArgument("{} must be finite and not negative", name);
  }
  RuleChoice choice{.name = options.ulp && options.rule == "allclose" ? "ulp" : options.rule,
                    .rtol = options.rtol,
                    .atol = options.atol,
                    .ulp = options.ulp,
                    .equal_nan = options.equal_nan};
  if (const std::string why = ContradictionIn(choice); !why.empty()) throw std::invalid_argument(why);
  return choice;
}

}  // namespace dumpdiff
