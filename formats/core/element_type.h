#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace dumpdiff {

// The 4-bit types take one byte per element in memory; readers unpack them.
enum class ElementType : uint8_t {
  kBool,
  kInt4,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat4E2M1,
  kFloat4E1M2,
  kFloat8E4M3,
  kFloat8E4M3Fnuz,
  kFloat8E5M2,
  kFloat8E5M2Fnuz,
  kFloat8E8M0,
  kHiFloat8,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

struct TypeInfo {
  ElementType type;
  std::string_view name;  // as NumPy and PyTorch spell it
  size_t bytes;
  bool is_float;
  int fraction_bits;   // of a float; the most that a tapered format has
  int least_exponent;  // of a normal float
};

extern const std::array<TypeInfo, 22> kTypeTable;

std::span<const TypeInfo> AllTypes();
inline const TypeInfo& InfoOf(ElementType type) { return kTypeTable[static_cast<size_t>(type)]; }

inline std::string_view NameOf(ElementType type) { return InfoOf(type).name; }
inline size_t BytesOf(ElementType type) { return InfoOf(type).bytes; }
inline bool IsFloat(ElementType type) { return InfoOf(type).is_float; }
inline bool Is64BitInteger(ElementType type) { return type == ElementType::kInt64 || type == ElementType::kUint64; }

// The distance from 1 to the next value; 0 for integers and booleans.
double EpsilonOf(ElementType type);

// The type that rounds more. A float is coarser than any integer.
ElementType CoarserOf(ElementType a, ElementType b);

// Accepts our names and PyPTO's, in any letter case.
std::optional<ElementType> ParseElementType(std::string_view name);

}  // namespace dumpdiff
