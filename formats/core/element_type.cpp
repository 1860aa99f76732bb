#include "formats/core/element_type.h"

#include <array>
#include <string>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

using enum ElementType;

struct TypeAlias {
  std::string_view name;
  ElementType type;
};

constexpr std::array<TypeAlias, 14> kTypeAliases = {{
    {"fp16", kFloat16},
    {"half", kFloat16},
    {"bf16", kBFloat16},
    {"fp32", kFloat32},
    {"float", kFloat32},
    {"fp64", kFloat64},
    {"double", kFloat64},
    {"fp8", kFloat8E4M3},
    {"fp8e4m3", kFloat8E4M3},
    {"fp8e5m2", kFloat8E5M2},
    {"fp8e8m0", kFloat8E8M0},
    {"hf8", kHiFloat8},
    {"fp4_e2m1", kFloat4E2M1},
    {"fp4_e1m2", kFloat4E1M2},
}};

}  // namespace

constexpr std::array<TypeInfo, 22> kTypeTable = {{
    {kBool, "bool", 1, false, 0, 0},
    {kInt4, "int4", 1, false, 0, 0},
    {kInt8, "int8", 1, false, 0, 0},
    {kInt16, "int16", 2, false, 0, 0},
    {kInt32, "int32", 4, false, 0, 0},
    {kInt64, "int64", 8, false, 0, 0},
    {kUint8, "uint8", 1, false, 0, 0},
    {kUint16, "uint16", 2, false, 0, 0},
    {kUint32, "uint32", 4, false, 0, 0},
    {kUint64, "uint64", 8, false, 0, 0},
    {kFloat4E2M1, "float4_e2m1fn", 1, true, 1, 0},
    {kFloat4E1M2, "float4_e1m2fn", 1, true, 2, 0},
    {kFloat8E4M3, "float8_e4m3fn", 1, true, 3, -6},
    {kFloat8E4M3Fnuz, "float8_e4m3fnuz", 1, true, 3, -7},
    {kFloat8E5M2, "float8_e5m2", 1, true, 2, -14},
    {kFloat8E5M2Fnuz, "float8_e5m2fnuz", 1, true, 2, -15},
    {kFloat8E8M0, "float8_e8m0fnu", 1, true, 0, -127},
    {kHiFloat8, "hifloat8", 1, true, 3, -22},
    {kFloat16, "float16", 2, true, 10, -14},
    {kBFloat16, "bfloat16", 2, true, 7, -126},
    {kFloat32, "float32", 4, true, 23, -126},
    {kFloat64, "float64", 8, true, 52, -1022},
}};

std::span<const TypeInfo> AllTypes() { return kTypeTable; }

double EpsilonOf(ElementType type) {
  return IsFloat(type) ? 1 / static_cast<double>(int64_t{1} << InfoOf(type).fraction_bits) : 0;
}

ElementType CoarserOf(ElementType a, ElementType b) { return EpsilonOf(a) > EpsilonOf(b) ? a : b; }

std::optional<ElementType> ParseElementType(std::string_view name) {
  for (const TypeInfo& info : kTypeTable) {
    if (EqualIgnoringCase(info.name, name)) return info.type;
  }
  for (const TypeAlias& alias : kTypeAliases) {
    if (EqualIgnoringCase(alias.name, name)) return alias.type;
  }
  return std::nullopt;
}

}  // namespace dumpdiff
