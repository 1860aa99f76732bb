#include "formats/pypto/data_types.h"

#include <array>
#include <utility>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr std::array<PyptoType, 24> kPyptoTypes = {{
    {0, "INT4", "int4", ElementType::kInt4},
    {1, "INT8", "int8_t", ElementType::kInt8},
    {2, "INT16", "int16_t", ElementType::kInt16},
    {3, "INT32", "int32_t", ElementType::kInt32},
    {4, "INT64", "int64_t", ElementType::kInt64},
    {5, "FP8", "float8_t", ElementType::kFloat8E4M3},
    {6, "FP16", "half", ElementType::kFloat16},
    {7, "FP32", "float", ElementType::kFloat32},
    {8, "BF16", "bfloat16_t", ElementType::kBFloat16},
    {9, "HF4", "hfloat4", std::nullopt},
    {10, "HF8", "hifloat8_t", ElementType::kHiFloat8},
    {11, "UINT8", "uint8_t", ElementType::kUint8},
    {12, "UINT16", "uint16_t", ElementType::kUint16},
    {13, "UINT32", "uint32_t", ElementType::kUint32},
    {14, "UINT64", "uint64_t", ElementType::kUint64},
    {15, "BOOL", "bool", ElementType::kBool},
    {16, "DOUBLE", "double", ElementType::kFloat64},
    {17, "FP8E4M3", "float8_e4m3_t", ElementType::kFloat8E4M3},
    {18, "FP8E5M2", "float8_e5m2_t", ElementType::kFloat8E5M2},
    {19, "FP8E8M0", "float8_e8m0_t", ElementType::kFloat8E8M0},
    {20, "FP4_E2M1X2", "float4_e2m1x2_t", ElementType::kFloat4E2M1, true},
    {21, "FP4_E1M2X2", "float4_e1m2x2_t", ElementType::kFloat4E1M2, true},
    {22, "FP4_E2M1", "float4_e2m1x2_t", std::nullopt},
    {23, "FP4_E1M2", "float4_e1m2x2_t", std::nullopt},
}};

}  // namespace

const PyptoType* PyptoTypeByCode(int code) {
  return code >= 0 && code < static_cast<int>(kPyptoTypes.size()) ? &kPyptoTypes[code] : nullptr;
}

const PyptoType* PyptoTypeByName(std::string_view name) {
  for (const PyptoType& type : kPyptoTypes) {
    if (type.name == name) return &type;
  }
  for (const PyptoType& type : kPyptoTypes) {
    if (EqualIgnoringCase(type.name, name)) return &type;
  }
  return nullptr;
}

const PyptoType* PyptoTypeOf(ElementType element) {
  for (const PyptoType& type : kPyptoTypes) {
    if (type.element == element) return &type;
  }
  return nullptr;
}

Shape InValues(const PyptoType& type, Shape stored) {
  if (type.packed && !stored.empty()) stored.back() *= 2;
  return stored;
}

std::optional<int64_t> CheckedStoredCount(const PyptoType& type, const Shape& stored) {
  const std::optional<int64_t> count = CheckedElementCount(stored);
  return count && type.packed && !CheckedElementCount(InValues(type, stored)) ? std::nullopt : count;
}

Result<Tensor> DecodePyptoTensor(std::shared_ptr<const Storage> storage, Bytes payload, const PyptoType& type,
                                 const Shape& shape) {
  const std::optional<int64_t> count = CheckedStoredCount(type, shape);
  if (!count) return Fail("impossible shape {}", ShapeText(shape));
  const size_t expected = *count * type.StoredBytes();
  if (payload.size() != expected) {
    return Fail("{}: it holds {} bytes of data, but {} {} takes {}",
                payload.size() < expected ? "truncated" : "oversized", payload.size(), type.name, ShapeText(shape),
                expected);
  }
  if (!type.packed) return Tensor::In(std::move(storage), payload.data(), *type.element, shape);
  std::vector<std::byte> codes(2 * payload.size());
  for (size_t i = 0; i < payload.size(); ++i) {
    codes[2 * i] = payload[i] & std::byte{0x0F};
    codes[2 * i + 1] = payload[i] >> 4;
  }
  if (Status intact = storage->CheckIntact(); !intact) return Forward(intact);
  return Tensor::Owning(std::move(codes), *type.element, InValues(type, shape));
}

}  // namespace dumpdiff
