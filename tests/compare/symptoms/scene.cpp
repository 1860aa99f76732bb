#include "scene.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compare/measure.h"

namespace dumpdiff::testing {
namespace {

using enum ElementType;

Tensor Stored(ElementType type, const Shape& shape, const std::vector<double>& values) {
  std::vector<std::byte> bytes(values.size() * BytesOf(type));
  for (size_t i = 0; i < values.size(); ++i) EncodeElement(type, values[i], &bytes[i * BytesOf(type)]);
  return Tensor::Owning(std::move(bytes), type, shape);
}

// A narrow output is computed in float32, with at most a few narrow temporaries. A wide one may be a long sum.
void AddHonestNoise(Scene& scene) {
  const double epsilon = IsFloat(scene.type) ? EpsilonOf(scene.type) : 0.02 / scene.Rms();
  const double level = epsilon * (BytesOf(scene.type) == 4 && IsFloat(scene.type) ? std::exp2(scene.Uniform(-2, 4))
                                                                                  : std::exp2(scene.Uniform(-8, -1)));
  const bool cancels = scene.data != Data::kSoftmax && scene.data != Data::kConstant && scene.Between(0, 1) == 1;
  // A row's sum may be rounded, and so may a constant factor.
  const int64_t habit = scene.Between(0, 5) * (scene.data == Data::kConstant ? 2 : 1);
  const double rms = scene.Rms();
  double factor = habit == 0 ? 1 + epsilon * scene.Uniform(-0.4, 0.4) : 1;
  for (size_t i = 0; i < scene.exact.size(); ++i) {
    if (habit == 1 && i % scene.Columns() == 0) factor = 1 + epsilon * scene.Uniform(-0.4, 0.4);
    const double value = scene.exact[i];
    const double noise =
        scene.data == Data::kConstant || value == 0 ? 0 : level * scene.Normal() * (cancels ? rms : value);
    scene.sound.push_back(scene.data == Data::kRelu ? std::max(value * factor + noise, 0.0) : value * factor + noise);
  }
}

}  // namespace

Scene::Scene(uint64_t seed, int64_t size) : random(seed), data(static_cast<Data>(Between(0, 4))) {
  constexpr std::array kFloats = {kFloat16, kBFloat16, kFloat32};
  constexpr std::array kIntegers = {kInt8, kInt16, kInt32};
  type = (data == Data::kInteger ? kIntegers : kFloats)[Between(0, 2)];
  magnitude = data == Data::kInteger ? (type == kInt8 ? 20 : std::exp2(Uniform(4, 10))) : std::exp2(Uniform(-3, 4));
  const int64_t columns = Between(0, 1) == 1 ? 16 * Between(2, 8) : Between(24, 130);
  const std::array<Shape, 4> shapes = {{{size * Between(600, 6000)},
                                        {size * Between(16, 96), columns},
                                        {size * Between(2, 6), Between(12, 40), columns},
                                        {size * Between(1, 3), Between(2, 4), Between(8, 24), columns}}};
  shape = shapes[std::array{0, 1, 1, 1, 2, 3}[Between(0, 5)]];
  region = {PatchOf(Box::Whole(shape))};
  exact = Drawn();
  AddHonestNoise(*this);
  tested = sound;
}

double Scene::Rms() const {
  double squares = 0;
  for (const double value : exact) squares += value * value;
  return std::sqrt(squares / static_cast<double>(exact.size()));
}

std::vector<double> Scene::Drawn() {
  std::vector<double> values(ElementCount(shape));
  const double sharpness = 0.5 + std::log2(8 * magnitude) / 4;
  for (double& value : values) {
    value = data == Data::kSoftmax    ? std::exp(sharpness * Normal())
            : data == Data::kConstant ? magnitude
                                      : magnitude * Normal();
    if (data == Data::kRelu) value = std::max(value, 0.0);
  }
  for (auto row = values.begin(); data == Data::kSoftmax && row != values.end(); row += Columns()) {
    const double sum = std::accumulate(row, row + Columns(), 0.0);
    std::transform(row, row + Columns(), row, [=](double value) { return value / sum; });
  }
  return values;
}

void Scene::ChooseRegion() {
  const size_t last = shape.size() - 1;
  const auto some_of = [&](size_t axis) {
    const int64_t least = axis == last ? shape[axis] / 6 + 4 : axis + 1 == last ? 6 : 1;
    const int64_t count = Between(least, std::max(least, shape[axis] / 2));
    const int64_t begin = Between(0, 1) == 1 ? shape[axis] - count : Between(0, shape[axis] - count);
    return AxisRange{begin, begin + count};
  };
  Patch& patch = region.front();
  const auto axis = static_cast<size_t>(Between(0, static_cast<int64_t>(last)));
  const int64_t kind = Between(0, 7);
  if (kind >= 2 && kind <= 5) patch[axis] = some_of(axis);
  if (kind == 5) patch[last] = some_of(last);
  if (const int64_t step = Between(2, 4); kind == 6 && shape[axis] >= 6 * step) {
    const AxisRange loose{Between(0, step - 1), shape[axis], step};
    patch[axis] = loose.Part(0, loose.Count());
  }
  if (kind == 7 && last > 0) {
    Patch other = patch;
    for (const size_t halved : {last - 1, last}) {
      patch[halved] = {0, shape[halved] / 2};
      other[halved] = {shape[halved] / 2, shape[halved]};
    }
    std::swap(patch[last], other[last]);
    region.push_back(other);
  }
}

std::vector<int64_t> Scene::Inside() const {
  std::vector<int64_t> all;
  const Shape strides = RowMajorStrides(shape);
  for (const Patch& patch : region) {
    std::vector<int64_t> indices = {0};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      std::vector<int64_t> longer;
      for (const int64_t index : indices) {
        for (int64_t i = 0; i < patch[axis].Count(); ++i) longer.push_back(index + patch[axis][i] * strides[axis]);
      }
      indices = std::move(longer);
    }
    all.insert(all.end(), indices.begin(), indices.end());
  }
  std::sort(all.begin(), all.end());
  return all;
}

Scene::Outcome Scene::Judge(const std::string& rule_name) const {
  const Tensor golden = Stored(type, shape, exact);
  const Tensor device = Stored(type, shape, tested);
  const Rule rule = ResolveRule({rule_name}, type, type);
  const Statistics statistics = Measure(golden.view, device.view, rule.test);
  std::vector<int64_t> changed;
  for (int64_t i = 0; i < std::ssize(tested); ++i) {
    if (tested[i] != sound[i] && RoundTo(type, tested[i]) != RoundTo(type, sound[i])) changed.push_back(i);
  }
  return {Diagnose(golden.view, device.view, rule, statistics), rule.Objection(statistics).empty(), changed};
}

std::string Scene::Description() const {
  constexpr std::array kNames = {"normal", "ReLU", "softmax", "constant", "integer"};
  return fmt::format("{} {} {} in {}", kNames[static_cast<size_t>(data)], NameOf(type), ShapeText(shape),
                     IndexText(region, shape));
}

}  // namespace dumpdiff::testing
