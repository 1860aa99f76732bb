#include "formats/tensor_files/safetensors.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_set>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

struct SafetensorsType {
  std::string_view code;
  StoredType stored;
};

constexpr std::array<SafetensorsType, 20> kSafetensorsTypes = {{
    {"BOOL", {ElementType::kBool}},
    {"U8", {ElementType::kUint8}},
    {"I8", {ElementType::kInt8}},
    {"U16", {ElementType::kUint16}},
    {"I16", {ElementType::kInt16}},
    {"U32", {ElementType::kUint32}},
    {"I32", {ElementType::kInt32}},
    {"U64", {ElementType::kUint64}},
    {"I64", {ElementType::kInt64}},
    {"F16", {ElementType::kFloat16}},
    {"BF16", {ElementType::kBFloat16}},
    {"F32", {ElementType::kFloat32}},
    {"F64", {ElementType::kFloat64}},
    {"F8_E4M3", {ElementType::kFloat8E4M3}},
    {"F8_E5M2", {ElementType::kFloat8E5M2}},
    {"F8_E8M0", {ElementType::kFloat8E8M0}},
    {"F8_E4M3FNUZ", {ElementType::kFloat8E4M3Fnuz}},
    {"F8_E5M2FNUZ", {ElementType::kFloat8E5M2Fnuz}},
    {"C64", {ElementType::kFloat32, Packing::kComplex}},
    {"F4", {ElementType::kFloat4E2M1, Packing::kNibbles}},
}};

struct SafetensorsSlot {
  std::string name;
  StoredType type;
  Shape shape;
  int64_t begin = 0;
  int64_t end = 0;
  std::string problem;
};

std::optional<Shape> IntegersOf(simdjson::simdjson_result<simdjson::dom::element> json) {
  simdjson::dom::array items;
  if (json.get(items) != simdjson::SUCCESS || items.size() > kMaxRank) return std::nullopt;
  Shape integers;
  for (const simdjson::dom::element item : items) {
    if (item.get(integers.emplace_back()) != simdjson::SUCCESS) return std::nullopt;
  }
  return integers;
}

Status FillSlot(simdjson::dom::element json, uint64_t data_size, SafetensorsSlot& slot) {
  const std::optional<Shape> offsets = IntegersOf(json["data_offsets"]);
  if (!offsets || offsets->size() != 2) return Fail("its data_offsets are not two offsets within the file");
  slot.begin = offsets->front();
  slot.end = offsets->back();
  if (slot.begin < 0 || slot.end < slot.begin || static_cast<uint64_t>(slot.end) > data_size) {
    return Fail("its offsets {} lie outside the file's {} bytes of data", ShapeText(*offsets), data_size);
  }
  std::optional<Shape> shape = IntegersOf(json["shape"]);
  if (!shape) return Fail("impossible shape: it is not a list of at most {} integers, or it overflows", kMaxRank);
  slot.shape = std::move(*shape);
  std::string_view code;
  if (json["dtype"].get(code) != simdjson::SUCCESS) return Fail("it has no dtype");
  for (const SafetensorsType& known : kSafetensorsTypes) {
    if (known.code != code) continue;
    slot.type = known.stored;
    return {};
  }
  return Fail("unsupported dtype '{}'", code.substr(0, 40));
}

// `slots` are sorted. Next to a slot that is broken anyway, a gap says nothing new.
void CheckTiling(std::vector<SafetensorsSlot>& slots, int64_t data_size) {
  const auto is_sound = [](const SafetensorsSlot& slot) { return slot.problem.empty(); };
  const bool report_gaps = std::all_of(slots.begin(), slots.end(), is_sound);
  SafetensorsSlot* furthest = nullptr;
  for (SafetensorsSlot& slot : slots) {
    if (!is_sound(slot) || slot.begin == slot.end) continue;
    const int64_t covered = furthest == nullptr ? 0 : furthest->end;
    if (slot.begin < covered) {
      slot.problem = fmt::format("its offsets overlap those of '{}'", furthest->name);
      furthest->problem = fmt::format("its offsets overlap those of '{}'", slot.name);
    } else if (slot.begin > covered && report_gaps) {
      slot.problem = fmt::format("its offsets leave a gap of {} bytes before it", slot.begin - covered);
    }
    if (slot.end > covered) furthest = &slot;
  }
  if (furthest != nullptr && furthest->end < data_size && report_gaps && is_sound(*furthest)) {
    furthest->problem = fmt::format("its offsets leave a gap of {} bytes after it", data_size - furthest->end);
  }
}

void AddMetadata(simdjson::dom::element json, TensorFile& file) {
  simdjson::dom::object members;
  if (json.get(members) != simdjson::SUCCESS) return;
  for (const auto member : members) {
    std::string_view value;
    if (member.value.get(value) == simdjson::SUCCESS) file.header.emplace_back(member.key, value);
  }
}

TensorEntry EntryOfSlot(SafetensorsSlot slot, const Payload& data) {
  if (!slot.problem.empty()) return ReadyEntry(slot.name, Fail("{}", slot.problem));
  const Payload payload{data.storage, data.bytes.subspan(slot.begin, slot.end - slot.begin)};
  return {std::move(slot.name),
          [payload, type = slot.type, shape = std::move(slot.shape)] { return DenseTensorIn(payload, type, shape); },
          slot.type.Note()};
}

}  // namespace

bool LooksLikeSafetensors(const FileStart& start) {
  if (start.text.size() < 10 || start.text[8] != '{') return false;
  const auto length = LoadAt<uint64_t>(AsBytes(start.text).data());
  const std::string_view members = Trim(start.text.substr(9));
  return length >= 2 && length <= kMaxSafetensorsHeaderBytes && members.find_first_of("\"}") == 0;
}

Result<TensorFile> ReadSafetensors(const ReaderInput& input) {
  const Bytes content = input.Content();
  if (content.size() < 8) return Fail("truncated: it ends inside its header");
  const auto length = LoadAt<uint64_t>(content.data());
  if (length > std::min<uint64_t>(content.size() - 8, kMaxSafetensorsHeaderBytes)) {
    return Fail("truncated or not a .safetensors file: its header claims {} bytes, and the file has {}", length,
                content.size());
  }
  const Payload data{input.file, content.subspan(8 + length)};
  simdjson::dom::parser parser;
  simdjson::dom::object members;
  if (const auto error = parser.parse(AsText(content).data() + 8, length).get(members); error != simdjson::SUCCESS) {
    return Fail("its header is not a JSON object, or a number in it overflows: {}", simdjson::error_message(error));
  }
  if (members.size() > kMaxTensorsInFile) return Fail("it is past the limit of {} tensors", kMaxTensorsInFile);
  TensorFile file;
  std::vector<SafetensorsSlot> slots;
  std::unordered_set<std::string_view> names;
  for (const auto member : members) {
    if (member.key == kSafetensorsMetadataKey) {
      AddMetadata(member.value, file);
      continue;
    }
    SafetensorsSlot& slot = slots.emplace_back(SafetensorsSlot{.name = std::string(member.key)});
    if (Status filled = FillSlot(member.value, data.bytes.size(), slot); !filled) slot.problem = filled.error().message;
    if (!names.insert(member.key).second) slot.problem = "the header names it twice";
  }
  std::stable_sort(slots.begin(), slots.end(), [](const SafetensorsSlot& a, const SafetensorsSlot& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  CheckTiling(slots, static_cast<int64_t>(data.bytes.size()));
  for (SafetensorsSlot& slot : slots) file.tensors.push_back(EntryOfSlot(std::move(slot), data));
  return file;
}

std::string_view SafetensorsCodeOf(ElementType type) {
  for (const SafetensorsType& known : kSafetensorsTypes) {
    if (known.stored.element == type && known.stored.packing == Packing::kPlain) return known.code;
  }
  return "";
}

}  // namespace dumpdiff
