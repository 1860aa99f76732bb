#include "formats/core/element_codec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "formats/core/bytes.h"

namespace dumpdiff {
namespace {

constexpr float kFloatNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

// The magnitude of an IEEE-style code without its sign bit, leaving special values to the caller.
float MiniFloatMagnitude(unsigned code, const TypeInfo& info) {
  const int exponent = static_cast<int>(code >> info.fraction_bits);
  const unsigned fraction = code & ((1U << info.fraction_bits) - 1);
  const unsigned significand = exponent == 0 ? fraction : fraction | 1U << info.fraction_bits;
  return std::ldexp(static_cast<float>(significand),
                    std::max(exponent, 1) - 1 + info.least_exponent - info.fraction_bits);
}

// HiFloat8 is tapered: a prefix says how the other bits are shared between exponent and fraction.
float HiFloat8Magnitude(unsigned code) {
  if (code == 0) return 0;
  if (code == 0x6F) return kFloatInfinity;
  if (code < 0x08) return std::ldexp(1.0F, static_cast<int>(code) - 23);
  const int exponent_bits = code >= 0x60 ? 4 : static_cast<int>(std::bit_width(code)) - 4;
  const int fraction_bits = std::min(3, 5 - exponent_bits);
  int exponent = 0;
  if (exponent_bits > 0) {
    const unsigned sign_bit = 1U << (exponent_bits - 1);
    const unsigned field = code >> fraction_bits;
    exponent = static_cast<int>(sign_bit | (field & (sign_bit - 1))) * ((field & sign_bit) != 0 ? -1 : 1);
  }
  const unsigned one = 1U << fraction_bits;
  return std::ldexp(static_cast<float>(one | (code & (one - 1))), exponent - fraction_bits);
}

float ByteValue(const TypeInfo& info, unsigned code) {
  constexpr std::array<float, 8> kE1M2 = {0, 0.125F, 0.25F, 0.375F, 1, 1.25F, 1.5F, 1.75F};  // as PyPTO decodes it
  const float sign = (code & 0x80) != 0 ? -1 : 1;
  const float nibble_sign = (code & 8) != 0 ? -1 : 1;
  const unsigned low = code & 0x7F;
  switch (info.type) {
    case ElementType::kBool:
      return code != 0 ? 1 : 0;
    case ElementType::kInt4:
    case ElementType::kInt8:
      return static_cast<int8_t>(code);
    case ElementType::kFloat4E2M1:
      return nibble_sign * MiniFloatMagnitude(code & 7, info);
    case ElementType::kFloat4E1M2:
      return nibble_sign * kE1M2[code & 7];
    case ElementType::kFloat8E4M3:
      return low == 0x7F ? kFloatNan : sign * MiniFloatMagnitude(low, info);
    case ElementType::kFloat8E5M2:
      return Float16Value(static_cast<uint16_t>(code << 8));
    case ElementType::kFloat8E4M3Fnuz:
    case ElementType::kFloat8E5M2Fnuz:
      return code == 0x80 ? kFloatNan : sign * MiniFloatMagnitude(low, info);
    case ElementType::kFloat8E8M0:
      return code == 0xFF ? kFloatNan : std::ldexp(1.0F, static_cast<int>(code) - 127);
    case ElementType::kHiFloat8:
      return code == 0x80 ? kFloatNan : sign * HiFloat8Magnitude(low);
    default:
      return static_cast<float>(code);
  }
}

template <typename Stored, typename Value>
void ConvertElements(const std::byte* elements, size_t count, Value* values) {
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<Value>(LoadAt<Stored>(elements + i * sizeof(Stored)));
}

template <typename Value>
void DecodeRun(ElementType type, const std::byte* elements, size_t count, Value* values) {
  switch (type) {
    case ElementType::kInt8:
      return ConvertElements<int8_t>(elements, count, values);
    case ElementType::kInt16:
      return ConvertElements<int16_t>(elements, count, values);
    case ElementType::kInt32:
      return ConvertElements<int32_t>(elements, count, values);
    case ElementType::kInt64:
      return ConvertElements<int64_t>(elements, count, values);
    case ElementType::kUint8:
      return ConvertElements<uint8_t>(elements, count, values);
    case ElementType::kUint16:
      return ConvertElements<uint16_t>(elements, count, values);
    case ElementType::kUint32:
      return ConvertElements<uint32_t>(elements, count, values);
    case ElementType::kUint64:
      return ConvertElements<uint64_t>(elements, count, values);
    case ElementType::kFloat32:
      return ConvertElements<float>(elements, count, values);
    case ElementType::kFloat64:
      return ConvertElements<double>(elements, count, values);
    case ElementType::kFloat16:
      for (size_t i = 0; i < count; ++i) values[i] = Float16Value(LoadAt<uint16_t>(elements + 2 * i));
      return;
    case ElementType::kBFloat16:
      for (size_t i = 0; i < count; ++i) {
        values[i] = std::bit_cast<float>(static_cast<uint32_t>(LoadAt<uint16_t>(elements + 2 * i)) << 16);
      }
      return;
    default:
      const std::array<float, 256>& table = ByteValues(type);
      for (size_t i = 0; i < count; ++i) values[i] = table[static_cast<size_t>(elements[i])];
  }
}

template <typename Integer>
void EncodeInteger(double value, std::byte* element) {
  using Limits = std::numeric_limits<Integer>;
  const Wide rounded = std::isnan(value) ? 0 : std::nearbyint(value);
  StoreAt(element, static_cast<Integer>(std::clamp<Wide>(rounded, Limits::min(), Limits::max())));
}

uint16_t Encode16BitFloat(const TypeInfo& info, double value) {
  const uint64_t infinity = 0x7FFFU >> info.fraction_bits << info.fraction_bits;
  if (std::isnan(value)) return static_cast<uint16_t>(infinity | 1U << (info.fraction_bits - 1));
  const auto bits = std::bit_cast<uint64_t>(value);
  const int exponent = std::clamp(static_cast<int>(bits >> 52 & 0x7FF) - 1023, info.least_exponent, 200);
  // Adding a power of two whose last bit is worth one step of the type makes the hardware round to nearest even.
  const auto rounder = static_cast<uint64_t>(exponent - info.fraction_bits + 52 + 1023) << 52;
  const uint64_t steps = std::bit_cast<uint64_t>(std::abs(value) + std::bit_cast<double>(rounder)) - rounder;
  const uint64_t code = (static_cast<uint64_t>(exponent - info.least_exponent) << info.fraction_bits) + steps;
  return static_cast<uint16_t>(std::min(code, infinity) | bits >> 63 << 15);
}

std::byte NearestByteCode(ElementType type, double value) {
  const std::array<float, 256>& table = ByteValues(type);
  const double bounded = std::clamp(value, -1e39, 1e39);
  size_t best = 0;
  for (size_t code = 0; code < table.size(); ++code) {
    if (table[code] == value || (std::isnan(value) && std::isnan(table[code]))) return static_cast<std::byte>(code);
    const double gain = (table[code] - table[best]) * (2 * bounded - table[code] - table[best]);
    if (gain > 0 || (gain == 0 && best % 2 == 1 && table[code] != table[best])) best = code;
  }
  return static_cast<std::byte>(best);
}

}  // namespace

float Float16Value(uint16_t code) {
  const uint32_t sign = (code & 0x8000U) << 16;
  const uint32_t shifted = (code & 0x7FFFU) << 13;
  // A subnormal is rebuilt from a normal number: arithmetic on float32 subnormals is slow on many processors.
  const auto subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(shifted + (113U << 23)) - 0x1p-14F);
  const uint32_t normal = shifted + (shifted >= 0x7C00U << 13 ? 224U << 23 : 112U << 23);
  return std::bit_cast<float>(sign | (shifted < 0x0400U << 13 ? subnormal : normal));
}

const std::array<float, 256>& ByteValues(ElementType type) {
  static const auto kTables = [] {
    std::vector<std::array<float, 256>> tables;
    for (const TypeInfo& info : AllTypes()) {
      std::array<float, 256>& table = tables.emplace_back();
      for (unsigned code = 0; code < 256 && info.bytes == 1; ++code) table[code] = ByteValue(info, code);
    }
    return tables;
  }();
  return kTables[static_cast<size_t>(type)];
}

double DecodeElement(ElementType type, const std::byte* element) {
  double value = 0;
  DecodeRun(type, element, 1, &value);
  return value;
}

Wide DecodeExactly(ElementType type, const std::byte* element) {
  if (type == ElementType::kInt64) return LoadAt<int64_t>(element);
  if (type == ElementType::kUint64) return LoadAt<uint64_t>(element);
  return DecodeElement(type, element);
}

void DecodeElements(ElementType type, const std::byte* elements, size_t count, double* values) {
  DecodeRun(type, elements, count, values);
}

void DecodeElements(ElementType type, const std::byte* elements, size_t count, float* values) {
  DecodeRun(type, elements, count, values);
}

void EncodeElement(ElementType type, double value, std::byte* element) {
  switch (type) {
    case ElementType::kBool:
      return StoreAt<uint8_t>(element, value != 0 ? 1 : 0);
    case ElementType::kInt4:
      return EncodeInteger<int8_t>(std::clamp(value, -8.0, 7.0), element);
    case ElementType::kInt8:
      return EncodeInteger<int8_t>(value, element);
    case ElementType::kInt16:
      return EncodeInteger<int16_t>(value, element);
    case ElementType::kInt32:
      return EncodeInteger<int32_t>(value, element);
    case ElementType::kInt64:
      return EncodeInteger<int64_t>(value, element);
    case ElementType::kUint8:
      return EncodeInteger<uint8_t>(value, element);
    case ElementType::kUint16:
      return EncodeInteger<uint16_t>(value, element);
    case ElementType::kUint32:
      return EncodeInteger<uint32_t>(value, element);
    case ElementType::kUint64:
      return EncodeInteger<uint64_t>(value, element);
    case ElementType::kFloat16:
    case ElementType::kBFloat16:
      return StoreAt(element, Encode16BitFloat(InfoOf(type), value));
    case ElementType::kFloat32:
      return StoreAt(element, static_cast<float>(value));
    case ElementType::kFloat64:
      return StoreAt(element, value);
    default:
      *element = NearestByteCode(type, value);
  }
}

double RoundTo(ElementType type, double value) {
  std::array<std::byte, 8> element{};
  EncodeElement(type, value, element.data());
  return DecodeElement(type, element.data());
}

}  // namespace dumpdiff
