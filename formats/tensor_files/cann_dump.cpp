#include "formats/tensor_files/cann_dump.h"

#include <algorithm>
#include <map>

#include "formats/tensor_files/cann_header.h"
#include "formats/tensor_files/cann_layouts.h"
#include "formats/tensor_files/saved_text.h"
#include "formats/text/csv_reader.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr uint64_t kMaxCannMappingBytes = 100'000'000;

std::optional<StoredType> CannTypeOf(uint64_t code) {
  using enum ElementType;
  static const std::map<uint64_t, StoredType> kTypes = {{1, {kFloat32}},
                                                        {2, {kFloat16}},
                                                        {3, {kInt8}},
                                                        {4, {kUint8}},
                                                        {5, {kInt16}},
                                                        {6, {kUint16}},
                                                        {7, {kInt32}},
                                                        {8, {kInt64}},
                                                        {9, {kUint32}},
                                                        {10, {kUint64}},
                                                        {11, {kBool}},
                                                        {12, {kFloat64}},
                                                        {16, {kFloat32, Packing::kComplex}},
                                                        {17, {kFloat64, Packing::kComplex}},
                                                        {18, {kInt8}},
                                                        {19, {kInt16}},
                                                        {20, {kInt32}},
                                                        {21, {kUint8}},
                                                        {22, {kUint16}},
                                                        {27, {kBFloat16}},
                                                        {28, {kInt4, Packing::kNibbles}},
                                                        {32, {kFloat16, Packing::kComplex}},
                                                        {33, {kHiFloat8}},
                                                        {34, {kFloat8E5M2}},
                                                        {35, {kFloat8E4M3}},
                                                        {36, {kFloat8E8M0}},
                                                        {39, {kFloat4E2M1, Packing::kNibbles}},
                                                        {40, {kFloat4E1M2, Packing::kNibbles}}};
  const auto found = kTypes.find(code);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

Result<Tensor> DecodeCannOperand(const Payload& data, uint64_t offset, const CannOperand& operand) {
  if (operand.size > data.bytes.size() - offset) {
    return Fail("truncated: its {} bytes at offset {} lie outside the file", operand.size, offset);
  }
  const std::optional<StoredType> type = CannTypeOf(operand.data_type);
  if (!type) return Fail("unsupported data_type {}", operand.data_type);
  const Result<uint64_t> needed = type->BytesFor(operand.shape);
  if (!needed) return Forward(needed);
  // A payload may be longer than its tensor.
  const Bytes bytes = data.bytes.subspan(offset, std::min(operand.size, *needed));
  Result<Tensor> tensor = DenseTensorIn({data.storage, bytes}, *type, operand.shape);
  return tensor ? InLogicalLayout(std::move(*tensor), operand) : tensor;
}

std::string CannNote(const CannOperand& operand) {
  if (std::string note = LayoutNote(operand); !note.empty()) return note;
  return CannTypeOf(operand.data_type).value_or(StoredType{}).Note();
}

// Removes ".<task type>.<context>.<thread>.<device>" from after the time stamp.
std::optional<uint64_t> TakeThread(std::string_view& name) {
  constexpr size_t kFewestStampDigits = 10;
  std::array<std::string_view, 5> last;
  std::string_view rest = name;
  for (size_t i = last.size(); i-- > 0;) {
    const std::string_view ending = ExtensionOf(rest);
    last[i] = ending.substr(ending.empty() ? 0 : 1);
    if (!ParseUnsigned(last[i]) && (i != 1 || last[i] != "FFTSPLUS")) return std::nullopt;
    if (i > 0) rest.remove_suffix(ending.size());
  }
  if (last[0].size() < kFewestStampDigits || last[4].size() >= kFewestStampDigits) return std::nullopt;
  name = rest;
  return ParseUnsigned(last[3]);
}

}  // namespace

std::string WithoutCannTime(std::string_view folder) {
  constexpr size_t kTimeDigits = 14;
  std::string kept;
  while (!folder.empty()) {
    const std::string_view word = TakeUntil('_', folder);
    if (word.size() != kTimeDigits || !word.starts_with("20") || !ParseUnsigned(word)) kept.append(word) += '_';
  }
  return kept.substr(0, std::max<size_t>(kept.size(), 1) - 1);
}

Result<std::map<std::string, std::string>> ParseCannMapping(Bytes text) {
  if (text.size() > kMaxCannMappingBytes) return Fail("it is past the limit of {} bytes", kMaxCannMappingBytes);
  std::map<std::string, std::string> names;
  std::string converted;
  std::vector<std::string_view> cells;
  for (std::string_view rest = PlainText(AsText(text), converted); !rest.empty();) {
    const std::string_view line = Trim(TakeUntil('\n', rest));
    const size_t delimiter = line.find_first_of(kCsvDelimiters);
    if (delimiter == std::string_view::npos || !SplitCsvLine(line, line[delimiter], cells) || cells.size() < 2)
      continue;
    if (!cells[0].empty() && ParseCannDumpName(Trim(cells[1]))) names.emplace(Trim(cells[0]), Trim(cells[1]));
  }
  return names;
}

std::optional<CannDumpName> ParseCannDumpName(std::string_view name) {
  const std::optional<uint64_t> thread = TakeThread(name);
  uint64_t largest = 0;
  int numbers = 0;
  for (; name.find('.') != name.rfind('.'); ++numbers) {
    const std::optional<uint64_t> number = ParseUnsigned(ExtensionOf(name).substr(ExtensionOf(name).empty() ? 0 : 1));
    if (!number) break;
    largest = std::max(largest, *number);
    name.remove_suffix(ExtensionOf(name).size());
  }
  return numbers >= 2 ? std::optional(CannDumpName{name, largest, thread}) : std::nullopt;
}

bool LooksLikeCannDump(const FileStart& start) {
  if (start.text.size() < 12 || LoadAt<uint64_t>(AsBytes(start.text).data()) > kMaxCannHeaderBytes) return false;
  const std::string_view header = start.text.substr(8);
  const auto has = [&](std::string_view key) { return header.find(key) != std::string_view::npos; };
  if (header.starts_with('{')) return has("\"data_type\"") && !has("\"data_offsets\"") && !has("\"__metadata__\"");
  return header.starts_with(
             "\x0A\x03"
             "2.0") ||
         header.starts_with(
             "\x0A\x03"
             "1.0");
}

Result<TensorFile> ReadCannDump(const ReaderInput& input) {
  const Bytes content = input.Content();
  if (content.size() < 8) return Fail("truncated: it ends inside its header");
  const auto length = LoadAt<uint64_t>(content.data());
  if (length > std::min<uint64_t>(content.size() - 8, kMaxCannHeaderBytes)) {
    return Fail("truncated or not a CANN dump: its header claims {} bytes, and the file has {}", length,
                content.size());
  }
  const Result<CannHeader> header = ParseCannHeader(content.subspan(8, length));
  if (!header) return Forward(header);
  const Payload data{input.file, content.subspan(8 + length)};
  TensorFile file{.header = {{"version", header->version},
                             {"op_name", header->op_name},
                             {"dump_time", std::to_string(header->dump_time)}}};
  uint64_t offset = 0;
  for (const auto& [side, operands] : {std::pair("input", &header->inputs), {"output", &header->outputs}}) {
    for (size_t index = 0; index < operands->size(); ++index) {
      const CannOperand& operand = (*operands)[index];
      if (operand.size == 0 && (operand.data_type == 0 || operand.shape.empty()))
        continue;  // an optional one, left out
      file.tensors.push_back({fmt::format("{}.{}", side, index),
                              [data, offset, operand] { return DecodeCannOperand(data, offset, operand); },
                              CannNote(operand)});
      offset += std::min<uint64_t>(operand.size, data.bytes.size() - offset);
    }
  }
  return file;
}

}  // namespace dumpdiff
