#include "formats/pypto/dump_header.h"

#include <algorithm>
#include <stdexcept>

namespace dumpdiff {
namespace {

constexpr size_t kLoopSlots = 8;
constexpr size_t kLoopNameBytes = 64;
constexpr size_t kLoopEntryBytes = 72;
constexpr size_t kBytesPerArraySlot = 24;

struct HeaderLayout {
  int generation;
  size_t slots;

  size_t Size() const {
    const size_t loops = generation >= 2 ? 8 + kLoopSlots * kLoopEntryBytes : 0;
    return 80 + (generation == 4 ? 8 : 0) + slots * kBytesPerArraySlot + loops;
  }
};

Result<HeaderLayout> DetectLayout(Bytes file) {
  if (file.empty()) return Fail("the file is empty");
  if (file.size() < 4) return Fail("truncated: {} bytes are too few for a header", file.size());
  const auto low = LoadAt<uint16_t>(file.data());
  const auto high = LoadAt<uint16_t>(file.data() + 2);
  for (size_t slots = 5; slots <= 16; ++slots) {
    if (low == 1 && high == HeaderLayout{4, slots}.Size()) return HeaderLayout{4, slots};
    if (high == 0 && low == HeaderLayout{1, slots}.Size()) return HeaderLayout{1, slots};
    if (high == 0 && low == HeaderLayout{2, slots}.Size()) return HeaderLayout{slots == 5 ? 2 : 3, slots};
  }
  return Fail("not a .tdump header of a known generation or version (it starts with {:02X} {:02X} {:02X} {:02X})",
              low & 0xFF, low >> 8, high & 0xFF, high >> 8);
}

class FieldReader {
 public:
  explicit FieldReader(const std::byte* at) : at_(at) {}

  template <typename T>
  void Read(T& field) {
    field = LoadAt<T>(Skip(sizeof(T)));
  }
  void ReadArray(size_t used, size_t slots, Shape& array) {
    array.resize(used);
    for (int64_t& entry : array) Read(entry);
    Skip(8 * (slots - used));
  }
  const std::byte* Skip(size_t bytes) { return std::exchange(at_, at_ + bytes); }

 private:
  const std::byte* at_;
};

Status ReadLoopValues(FieldReader& fields, Loops& loops) {
  uint64_t count = 0;
  fields.Read(count);
  if (count > kLoopSlots) return Fail("the header claims {} loop variables; it has room for {}", count, kLoopSlots);
  loops.resize(count);
  for (LoopValue& loop : loops) {
    const std::string_view name = AsText({fields.Skip(kLoopNameBytes + 4), kLoopNameBytes});
    loop.name = name.substr(0, name.find('\0'));
    fields.Read(loop.value);
  }
  return {};
}

Status CheckGeometry(const DumpHeader& header) {
  if (!CheckedStoredCount(*header.type, header.shape)) return Fail("impossible shape {}", ShapeText(header.shape));
  if (!CheckedStoredCount(*header.type, header.raw_shape))
    return Fail("impossible raw shape {}", ShapeText(header.raw_shape));
  const auto impossible = [](int64_t at) { return at < 0 || at > kMaxElements; };
  if (std::any_of(header.offset.begin(), header.offset.end(), impossible)) {
    return Fail("impossible offset {}", ShapeText(header.offset));
  }
  return {};
}

const PyptoType* TypeOfDump(int code, int generation, std::string_view file_name) {
  if (generation == 1 && (code == 17 || code == 18)) {
    for (const PyptoType* type : {PyptoTypeByCode(17), PyptoTypeByCode(18)}) {
      if (file_name.find(type->token) != std::string_view::npos) return type;
    }
  }
  return PyptoTypeByCode(code);
}

template <typename... Fields>
void AppendFields(std::string& bytes, Fields... fields) {
  (bytes.append(AsText(std::as_bytes(std::span(&fields, 1)))), ...);
}

}  // namespace

uint32_t DumpHeader::TaskWithoutFlags() const {
  // Early G1 writers used bits 20-30 for the function and had no flags.
  const bool early_form = generation == 1 && func_id != 0 && task_id >> 20 == func_id;
  return early_form ? task_id : task_id & 0x03FFFFFF;
}

Result<DumpHeader> DecodeDumpHeader(Bytes file, std::string_view file_name) {
  const Result<HeaderLayout> layout = DetectLayout(file);
  if (!layout) return Forward(layout);
  DumpHeader header;
  header.generation = layout->generation;
  header.size = static_cast<uint32_t>(layout->Size());
  if (file.size() < header.size) {
    return Fail("truncated: {} bytes, but a G{} header takes {}", file.size(), header.generation, header.size);
  }
  FieldReader fields(file.data() + (header.generation == 4 ? 8 : 4));
  int32_t type_code = 0;
  int32_t dims = 0;
  if (header.generation == 4) fields.Read(header.op_id);
  for (uint32_t* field : {&header.func_id, &header.task_id, &header.callop}) fields.Read(*field);
  for (int32_t* field : {&header.core, &type_code, &header.raw_magic, &dims}) fields.Read(*field);
  for (int64_t* field : {&header.exec_start, &header.exec_end}) fields.Read(*field);
  for (uint64_t* field : {&header.root_hash, &header.func_hash, &header.time_stamp}) fields.Read(*field);
  header.type = TypeOfDump(type_code, header.generation, file_name);
  if (header.type == nullptr) return Fail("unknown type code {}", type_code);
  if (dims < 0 || static_cast<size_t>(dims) > layout->slots) {
    return Fail("the header claims {} dims; it has room for {}", dims, layout->slots);
  }
  for (Shape* array : {&header.shape, &header.offset, &header.raw_shape}) fields.ReadArray(dims, layout->slots, *array);
  fields.Read(header.address);
  if (header.generation >= 2) {
    if (Status read = ReadLoopValues(fields, header.loops); !read) return Forward(read);
  }
  if (Status checked = CheckGeometry(header); !checked) return Forward(checked);
  return header;
}

std::string EncodeDumpHeader(const DumpHeader& header) {
  const HeaderLayout layout{header.generation, header.generation <= 2 ? 5U : 6U};
  if (header.shape.size() > layout.slots || header.loops.size() > kLoopSlots) {
    throw std::invalid_argument("too many axes or loop variables for a .tdump header");
  }
  std::string bytes;
  if (header.generation == 4) {
    AppendFields(bytes, uint16_t{1}, static_cast<uint16_t>(layout.Size()), uint32_t{0}, header.op_id);
  } else {
    AppendFields(bytes, static_cast<uint32_t>(layout.Size()));
  }
  AppendFields(bytes, header.func_id, header.task_id, header.callop, header.core, int32_t{header.type->code},
               header.raw_magic, static_cast<int32_t>(header.shape.size()), header.exec_start, header.exec_end,
               header.root_hash, header.func_hash, header.time_stamp);
  for (const Shape* array : {&header.shape, &header.offset, &header.raw_shape}) {
    for (size_t slot = 0; slot < layout.slots; ++slot) AppendFields(bytes, slot < array->size() ? (*array)[slot] : 0);
  }
  AppendFields(bytes, header.address, uint64_t{header.loops.size()});
  for (const LoopValue& loop : header.loops) {
    std::string name = loop.name.substr(0, kLoopNameBytes - 1);
    name.resize(kLoopNameBytes);
    AppendFields(bytes += name, int32_t{0}, loop.value);
  }
  bytes.resize(layout.Size());  // pads the loop table, or drops it for G1
  return bytes;
}

std::string DumpFileName(const DumpHeader& header, int64_t seq, Operand operand) {
  return fmt::format("{}_{}_{}_{}_{}_{}_{}_{}_{}{}", header.task_id, seq, header.callop, header.root_hash,
                     header.func_hash, header.raw_magic, header.time_stamp, header.type->token, OperandText(operand),
                     kDumpExtension);
}

}  // namespace dumpdiff
