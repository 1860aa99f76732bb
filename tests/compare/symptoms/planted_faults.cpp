#include "planted_faults.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "formats/core/element_codec.h"

namespace dumpdiff::testing {
namespace {

using enum ElementType;
using enum Symptom;

template <typename Change>
bool ChangeInRegion(Scene& scene, Change change) {
  scene.ChooseRegion();
  for (const int64_t index : scene.Inside()) scene.tested[index] = change(scene.sound[index], index);
  return true;
}

bool Varies(const Scene& scene) { return scene.data != Data::kConstant; }
bool IsMatrix(const Scene& scene) { return scene.shape.size() > 1 && Varies(scene); }
double Sign(Scene& scene) { return scene.Between(0, 1) == 1 ? 1 : -1; }
double Factor(Scene& scene) { return std::exp2(Sign(scene) * scene.Uniform(0.3, scene.type == kInt8 ? 0.6 : 2)); }
double Offset(Scene& scene) { return Sign(scene) * scene.Rms() * scene.Uniform(0.4, 2); }

bool Linear(Scene& scene, double factor, double offset) {
  return ChangeInRegion(scene, [=](double value, int64_t /*index*/) { return factor * value + offset; });
}

bool ByAxis(Scene& scene, bool scales) {
  const bool by_column = scene.Between(0, 1) == 1;
  std::vector<double> parameters(by_column ? scene.Columns() : ElementCount(scene.shape) / scene.Columns());
  const double rms = scene.Rms();
  for (double& parameter : parameters) parameter = scales ? Factor(scene) : rms * scene.Normal();
  return IsMatrix(scene) && ChangeInRegion(scene, [&](double value, int64_t index) {
           const double parameter = parameters[by_column ? index % scene.Columns() : index / scene.Columns()];
           return scales ? value * parameter : value + parameter;
         });
}

// One patch, whose elements take their values from other places in it.
template <typename Source>
bool MoveInRegion(Scene& scene, Source source_of) {
  scene.ChooseRegion();
  scene.region.resize(1);
  const std::vector<int64_t> inside = scene.Inside();
  const int64_t columns = scene.region.front().back().Count();
  for (int64_t i = 0; i < std::ssize(inside); ++i)
    scene.tested[inside[i]] = scene.sound[inside[source_of(i, std::ssize(inside), columns)]];
  return Varies(scene);
}

bool Repeat(Scene& scene) {
  const auto axis = static_cast<size_t>(scene.Between(0, std::ssize(scene.shape) - 1));
  const int64_t extent = scene.shape[axis];
  const int64_t stride = RowMajorStrides(scene.shape)[axis];
  const int64_t period = scene.Between(axis + 1 == scene.shape.size() ? 4 : 1, std::max<int64_t>(extent / 2, 1));
  const bool once = scene.Between(0, 1) == 1;
  const int64_t begin = once ? scene.Between(period, std::max(extent - period, period)) : period;
  if (extent < 2) return false;
  scene.region.front()[axis] = {begin, once ? begin + period : extent};
  for (const int64_t index : scene.Inside()) {
    const int64_t own = index / stride % extent;
    scene.tested[index] = scene.sound[index + ((once ? own - begin : own % period) - own) * stride];
  }
  return Varies(scene);
}

bool Permute(Scene& scene) {
  const int64_t kind = scene.Between(0, 2);
  std::vector<int64_t> order;
  return MoveInRegion(scene, [&](int64_t i, int64_t count, int64_t columns) {
    const int64_t column = i % columns;
    if (kind == 0) return i - column + columns - 1 - column;
    if (kind == 1) return (column ^ 1) < columns ? i - column + (column ^ 1) : i;
    if (order.empty()) {
      order.resize(count > 4 * columns ? count / columns : count);
      std::iota(order.begin(), order.end(), 0);
      std::shuffle(order.begin(), order.end(), scene.random);
    }
    return std::ssize(order) == count ? order[i] : order[i / columns] * columns + column;
  });
}

bool Transpose(Scene& scene) {
  if (scene.shape.size() != 2) return false;
  return MoveInRegion(scene, [](int64_t i, int64_t count, int64_t columns) {
    return i % (count / columns) * columns + i / (count / columns);
  });
}

bool Shift(Scene& scene) {
  const int64_t distance = scene.Between(1, 5);
  return MoveInRegion(scene, [=](int64_t i, int64_t count, int64_t /*columns*/) { return (i + distance) % count; });
}

bool StoreAtAnotherPitch(Scene& scene) {
  const int64_t columns = scene.Columns();
  const int64_t pitch = columns + scene.Between(1, 16);
  const bool in_storing = scene.Between(0, 1) == 1;
  const auto count = std::ssize(scene.sound);
  scene.tested = scene.Between(0, 1) == 1 ? scene.Drawn() : std::vector<double>(count);
  for (int64_t i = 0; i / columns * pitch + i % columns < count; ++i) {
    const int64_t padded = i / columns * pitch + i % columns;
    scene.tested[in_storing ? padded : i] = scene.sound[in_storing ? i : padded];
  }
  return IsMatrix(scene);
}

bool Replace(Scene& scene) {
  const std::vector<double> other = scene.Drawn();
  return Varies(scene) && ChangeInRegion(scene, [&](double /*value*/, int64_t index) { return other[index]; });
}

bool Term(Scene& scene, bool missing) {
  const double size = scene.Uniform(0.25, scene.type == kInt8 ? 0.6 : 1);
  const std::vector<double> term = scene.Drawn();
  for (size_t i = 0; missing && i < term.size(); ++i) {
    scene.exact[i] += size * term[i];
    scene.tested[i] = scene.sound[i] += size * term[i];
  }
  return Varies(scene) && ChangeInRegion(scene, [&](double value, int64_t index) {
           return value + (missing ? -size : size) * term[index];
         });
}

bool Saturate(Scene& scene) {
  const double limit = scene.Rms() * scene.Uniform(0.5, 1.5);
  return Varies(scene) &&
         ChangeInRegion(scene, [=](double value, int64_t /*index*/) { return std::clamp(value, -limit, limit); });
}

bool Wrap(Scene& scene) {
  if (scene.type == kInt8) {
    for (size_t i = 0; i < scene.exact.size(); ++i) {
      scene.exact[i] *= 3;
      scene.tested[i] = scene.sound[i] *= 3;
    }
  }
  return scene.data == Data::kInteger && scene.magnitude < 100 &&
         ChangeInRegion(scene, [&](double value, int64_t /*index*/) {
           const auto whole = std::llround(value);
           return scene.type == kInt8 ? static_cast<double>(static_cast<int8_t>(whole))
                                      : static_cast<double>(static_cast<uint8_t>(whole));
         });
}

bool Reinterpret(Scene& scene) {
  return BytesOf(scene.type) == 2 && IsFloat(scene.type) && ChangeInRegion(scene, [&](double value, int64_t /*index*/) {
           std::array<std::byte, 2> bits{};
           EncodeElement(scene.type == kFloat16 ? kBFloat16 : kFloat16, value, bits.data());
           return DecodeElement(scene.type, bits.data());
         });
}

// Only the last cast is wrong, and it has the exact value.
bool Truncate(Scene& scene) {
  const bool down = scene.Between(0, 1) == 1;
  for (size_t i = 0; i < scene.exact.size(); ++i) {
    const double value = scene.sound[i] = scene.exact[i];
    const TypeInfo& info = InfoOf(scene.type);
    const double step = !info.is_float || value == 0
                            ? 1
                            : std::ldexp(1, std::max(std::ilogb(value), info.least_exponent) - info.fraction_bits);
    scene.tested[i] = step * (down ? std::floor(value / step) : std::trunc(value / step));
  }
  return Varies(scene);
}

bool Flush(Scene& scene) {
  const double shrink = std::exp2(scene.Uniform(-13, -9)) / scene.Rms();
  for (size_t i = 0; i < scene.exact.size(); ++i) {
    scene.exact[i] *= shrink;
    scene.sound[i] *= shrink;
    scene.tested[i] = std::abs(RoundTo(kFloat16, scene.sound[i])) < 0x1p-14 ? 0 : scene.sound[i];
  }
  return scene.type == kFloat16 && Varies(scene);
}

bool Narrow(Scene& scene) {
  const ElementType narrow = scene.type == kFloat32 && scene.Between(0, 1) == 1 ? kFloat16 : kBFloat16;
  for (double& value : scene.tested) value = RoundTo(narrow, value);
  return (scene.type == kFloat32 || scene.type == kFloat16) && Varies(scene);
}

bool Blur(Scene& scene) {
  const double share =
      scene.type == kFloat32 ? std::exp2(scene.Uniform(-13, -7)) : EpsilonOf(scene.type) * scene.Uniform(5, 10);
  const double rms = scene.Rms();
  for (double& value : scene.tested) value += share * scene.Normal() * (scene.data == Data::kNormal ? rms : value);
  return IsFloat(scene.type);
}

bool Scatter(Scene& scene, bool with_nan) {
  const double rms = scene.Rms();
  for (int64_t left = scene.Between(1, 20); left > 0; --left)
    scene.tested[scene.Between(0, std::ssize(scene.tested) - 1)] +=
        with_nan ? NAN : Sign(scene) * rms * scene.Uniform(2, 4);
  return !with_nan || IsFloat(scene.type);
}

bool ApplyAnotherFunction(Scene& scene) {
  const double rms = scene.Rms();
  const int64_t kind = scene.Between(0, 2);
  return scene.data == Data::kNormal && ChangeInRegion(scene, [=](double value, int64_t /*index*/) {
           const double x = value / rms;
           return rms * (kind == 0 ? x * x : kind == 1 ? std::abs(x) : x / (1 + std::exp(-x)));
         });
}

}  // namespace

std::span<const FaultRecipe> FaultRecipes() {
  // Whatever is done to a constant leaves another constant.
  static const std::vector<FaultRecipe> kRecipes = {
      {kNonFinite, [](Scene& scene) { return Scatter(scene, true); }},
      {kSparse, [](Scene& scene) { return Scatter(scene, false); }},
      {kZeroed, [](Scene& scene) { return Linear(scene, 0, 0); }, {kZeroTail, kAllZero}},
      {kFill, [](Scene& scene) { return Linear(scene, 0, Offset(scene) + (Varies(scene) ? 0 : 4 * scene.magnitude)); }},
      {kScaled, [](Scene& scene) { return Linear(scene, Factor(scene), 0); }},
      {kNegated, [](Scene& scene) { return Linear(scene, -1, 0); }},
      {kOffset, [](Scene& scene) { return Linear(scene, 1, Offset(scene)); }},
      {kAffine,
       [](Scene& scene) {
         const double factor = Factor(scene);
         return Linear(scene, factor, Offset(scene));
       }},
      {kSaturated, Saturate},
      {kScaledByAxis, [](Scene& scene) { return ByAxis(scene, true); }},
      {kOffsetByAxis, [](Scene& scene) { return ByAxis(scene, false); }},
      {kTransposed, Transpose, {kPermuted}},
      {kShifted, Shift, {kPermuted}},
      {kRepeated, Repeat},
      {kPermuted, Permute},
      {kWrongStride, StoreAtAnotherPitch},
      {kUnrelated, Replace},
      {kMissingTerm, [](Scene& scene) { return Term(scene, true); }},
      {kExtraTerm, [](Scene& scene) { return Term(scene, false); }},
      {kWrapped, Wrap},
      {kReinterpreted, Reinterpret},
      {kTruncated, Truncate},
      {kFlushed, Flush},
      {kNarrowed, Narrow},
      {kLowPrecision, Blur},
      {kUnknown, ApplyAnotherFunction},
  };
  return kRecipes;
}

}  // namespace dumpdiff::testing
