#include "formats/tensor_files/cann_header.h"

#include <simdjson.h>

#include <functional>
#include <optional>

#include "formats/tensor_files/reader.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// Four small messages do not justify depending on the protobuf runtime and its compiler.
struct ProtoField {
  uint64_t number = 0;
  uint64_t value = 0;          // of a varint
  std::optional<Bytes> bytes;  // of a string, message or packed list
};

std::optional<uint64_t> TakeVarint(Bytes& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint64_t>(rest.front());
    rest = rest.subspan(1);
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

// False if the message is damaged or `visit` says so.
bool VisitFields(Bytes message, const std::function<bool(const ProtoField&)>& visit) {
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message).value_or(0);
    const uint64_t wire = tag & 7;
    std::optional<uint64_t> value;
    if (wire == 0 || wire == 2) value = TakeVarint(message);
    if (wire == 1 || wire == 5) value = wire == 1 ? 8 : 4;
    if (tag < 8 || !value || (wire != 0 && *value > message.size())) return false;
    ProtoField field{tag >> 3, wire == 0 ? *value : 0};
    if (wire == 2) field.bytes = message.first(*value);
    if (wire != 0) message = message.subspan(*value);
    if (!visit(field)) return false;
  }
  return true;
}

bool ParseProtoShape(Bytes message, Shape& shape) {
  return VisitFields(message, [&](const ProtoField& field) {
    if (field.number != 1) return true;
    if (!field.bytes) shape.push_back(static_cast<int64_t>(field.value));
    for (Bytes packed = field.bytes.value_or(Bytes{}); !packed.empty() && shape.size() <= kMaxRank;) {
      const std::optional<uint64_t> extent = TakeVarint(packed);
      if (!extent) return false;
      shape.push_back(static_cast<int64_t>(*extent));
    }
    return shape.size() <= kMaxRank;
  });
}

bool ParseProtoOperand(Bytes message, uint64_t size_field, CannOperand& operand) {
  return VisitFields(message, [&](const ProtoField& field) {
    if (field.number == 1) operand.data_type = field.value;
    if (field.number == 2) operand.format = field.value;
    if (field.number == size_field) operand.size = field.value;
    if (field.number == 4 && size_field == 6 && field.bytes && !field.bytes->empty()) {
      operand.original_format = 0;
      return VisitFields(*field.bytes, [&](const ProtoField& inner) {
        if (inner.number == 4) operand.original_format = inner.value;
        return true;
      });
    }
    if (!field.bytes || (field.number != 3 && field.number != size_field + 1)) return true;
    return ParseProtoShape(*field.bytes, field.number == 3 ? operand.shape : operand.original_shape);
  });
}

Result<CannHeader> ParseProtoHeader(Bytes message) {
  CannHeader header;
  const bool sound = VisitFields(message, [&](const ProtoField& field) {
    if (field.number == 2) header.dump_time = field.value;
    if (!field.bytes) return true;
    if (field.number == 1) header.version = AsText(*field.bytes);
    if (field.number == 6) header.op_name = AsText(*field.bytes);
    if (field.number == 3 && !ParseProtoOperand(*field.bytes, 6, header.outputs.emplace_back())) return false;
    if (field.number == 4 && !ParseProtoOperand(*field.bytes, 5, header.inputs.emplace_back())) return false;
    return header.inputs.size() + header.outputs.size() <= kMaxTensorsInFile;
  });
  if (!sound) return Fail("its protobuf header is damaged");
  return header;
}

using JsonValue = simdjson::simdjson_result<simdjson::dom::element>;

// Protobuf's JSON form writes 64-bit numbers as strings and leaves zeros out. What is neither is an impossible number.
uint64_t CannNumber(JsonValue json) {
  constexpr uint64_t kImpossible = ~uint64_t{0};
  uint64_t number = 0;
  std::string_view text;
  if (json.error() != simdjson::SUCCESS || json.get(number) == simdjson::SUCCESS) return number;
  return json.get(text) == simdjson::SUCCESS ? ParseUnsigned(text).value_or(kImpossible) : kImpossible;
}

Shape CannShape(JsonValue json) {
  simdjson::dom::array extents;
  Shape shape;
  if (json.get(extents) != simdjson::SUCCESS && json["dim"].get(extents) != simdjson::SUCCESS) return shape;
  for (simdjson::dom::element extent : extents) {
    if (shape.size() <= kMaxRank) shape.push_back(static_cast<int64_t>(CannNumber(simdjson::dom::element(extent))));
  }
  return shape;
}

std::vector<CannOperand> CannOperands(JsonValue json) {
  simdjson::dom::array items;
  std::vector<CannOperand> operands;
  if (json.get(items) != simdjson::SUCCESS) return operands;
  for (const simdjson::dom::element item : items) {
    if (operands.size() > kMaxTensorsInFile) break;
    operands.push_back({CannNumber(item["data_type"]), CannNumber(item["format"]), CannNumber(item["size"]),
                        CannShape(item["shape"]), CannShape(item["original_shape"])});
    if (JsonValue format = item["original_op"]["format"]; format.error() == simdjson::SUCCESS)
      operands.back().original_format = CannNumber(format);
  }
  return operands;
}

Result<CannHeader> ParseJsonHeader(std::string_view text) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(text.data(), text.size()).get(root); error != simdjson::SUCCESS) {
    return Fail("its JSON header is damaged: {}", simdjson::error_message(error));
  }
  const auto text_of = [&](const char* key) {
    std::string_view value;
    return std::string(root[key].get(value) == simdjson::SUCCESS ? value : "");
  };
  return CannHeader{text_of("version"), text_of("op_name"), CannNumber(root["dump_time"]), CannOperands(root["input"]),
                    CannOperands(root["output"])};
}

}  // namespace

Result<CannHeader> ParseCannHeader(Bytes header) {
  return AsText(header).starts_with('{') ? ParseJsonHeader(AsText(header)) : ParseProtoHeader(header);
}

}  // namespace dumpdiff
