#include "formats/tensor_files/cann_dump.h"

#include <algorithm>
#include <map>

#include "formats/tensor_files/cann_header.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr uint64_t kFractalNz = 29;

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

// The upper bits hold a sub-format.
uint64_t MainFormatOf(const CannOperand& operand) { return operand.format & 0xFF; }

bool CanUndoNz(const CannOperand& operand) {
  return MainFormatOf(operand) == kFractalNz && operand.shape.size() >= 4 && !operand.original_shape.empty();
}

// (..., C1, R1, R0, C0) becomes (..., R1 * R0, C1 * C0), of which the original shape is the upper left corner.
Result<Tensor> UndoFractalNz(Tensor stored, const CannOperand& operand) {
  const std::span<const int64_t> block = std::span(operand.shape).last(4);
  const Shape& logical = operand.original_shape;
  const int64_t count = stored.view.Count();
  const std::optional<int64_t> logical_count = CheckedElementCount(logical);
  if (logical_count == 0) return Tensor::In(stored.storage, stored.view.data, stored.view.type, logical);
  const auto misfit = [&] {
    return Fail("its FRACTAL_NZ shape {} does not hold its original shape {}", ShapeText(operand.shape),
                ShapeText(logical));
  };
  if (!logical_count || count == 0 || stored.view.shape != operand.shape) return misfit();
  const int64_t rows = block[1] * block[2];
  const int64_t columns = block[0] * block[3];
  const int64_t batches = count / (rows * columns);
  const int64_t logical_rows = logical.size() > 1 ? logical[logical.size() - 2] : 1;
  if (logical_rows > rows || logical.back() > columns || *logical_count / logical_rows / logical.back() != batches) {
    return misfit();
  }
  stored.view.shape = {batches, logical_rows, block[0], block[3]};
  stored.view.strides = {rows * columns, block[3], rows * block[3], 1};
  Result<Tensor> tensor = MadeDense(stored);
  if (!tensor) return tensor;
  Shape padded = logical;
  padded.back() = columns;
  tensor->view.shape = logical;
  tensor->view.strides = RowMajorStrides(padded);
  return tensor;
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
  return tensor && CanUndoNz(operand) ? UndoFractalNz(std::move(*tensor), operand) : tensor;
}

std::string CannNote(const CannOperand& operand) {
  if (CanUndoNz(operand)) return "FRACTAL_NZ undone";
  const uint64_t format = MainFormatOf(operand);
  if (format == kFractalNz || (!operand.original_shape.empty() && operand.original_shape != operand.shape)) {
    return fmt::format("CANN format {} read as stored, padding included", format);
  }
  return CannTypeOf(operand.data_type).value_or(StoredType{}).Note();
}

}  // namespace

std::optional<CannDumpName> ParseCannDumpName(std::string_view name) {
  uint64_t largest = 0;
  int numbers = 0;
  for (; std::count(name.begin(), name.end(), '.') > 1; ++numbers) {
    const std::optional<uint64_t> number = ParseUnsigned(ExtensionOf(name).substr(ExtensionOf(name).empty() ? 0 : 1));
    if (!number) break;
    largest = std::max(largest, *number);
    name.remove_suffix(ExtensionOf(name).size());
  }
  return numbers >= 2 ? std::optional(CannDumpName{name, largest}) : std::nullopt;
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
