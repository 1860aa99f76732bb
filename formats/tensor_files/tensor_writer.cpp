#include "formats/tensor_files/tensor_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <unordered_set>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/npy_reader.h"
#include "formats/tensor_files/safetensors.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

ElementType WidenedType(ElementType type) { return IsFloat(type) ? ElementType::kFloat32 : ElementType::kInt8; }

void WriteElements(const TensorView& tensor, ElementType stored, OutputFile& file) {
  const int64_t step = std::min<int64_t>(tensor.Count(), int64_t{1} << 18);
  const size_t width = BytesOf(tensor.type);
  std::vector<std::byte> gathered(step * width);
  std::vector<float> widened(stored == tensor.type ? 0 : step);
  for (int64_t first = 0; first < tensor.Count(); first += step) {
    const auto count = static_cast<size_t>(std::min(step, tensor.Count() - first));
    const Bytes read(tensor.Read(first, static_cast<int64_t>(count), gathered.data()), count * width);
    Bytes written = read;
    if (stored != tensor.type) {
      DecodeElements(tensor.type, read.data(), count, widened.data());
      written = std::as_bytes(std::span(widened).first(count));
    }
    if (stored != tensor.type && !IsFloat(stored)) {
      for (size_t i = 0; i < count; ++i) EncodeElement(stored, widened[i], &gathered[i]);
      written = std::span(gathered).first(count);
    }
    file.Write(AsText(written));
    if (tensor.storage != nullptr && read.data() != gathered.data()) tensor.storage->DoneReading(read);
  }
  if (tensor.storage == nullptr) return;
  tensor.storage->DoneReading(tensor.Span());
  OrRefuse(tensor.storage->CheckIntact());
}

template <typename Length>
std::string WithLengthInFront(std::string_view text) {
  std::array<std::byte, sizeof(Length)> length{};
  StoreAt(length.data(), static_cast<Length>(text.size()));
  return std::string(AsText(length)).append(text);
}

std::string NpyPreamble(ElementType type, const Shape& shape) {
  const std::string_view code = type == ElementType::kBFloat16 ? "V2" : NpyCodeOf(type);
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", BytesOf(type) == 1 ? '|' : '<',
                  code, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';
  return std::string(kNpyMagic) + '\1' + '\0' + WithLengthInFront<uint16_t>(header);
}

std::string SafetensorsPreamble(const std::vector<TensorSpec>& specs) {
  std::unordered_set<std::string> names = {std::string(kSafetensorsMetadataKey)};
  std::string header = "{";
  uint64_t end = 0;
  for (const TensorSpec& spec : specs) {
    const std::string name = JsonEscaped(spec.name);
    if (!names.insert(name).second) {
      throw std::invalid_argument(fmt::format("the tensor name '{}' is repeated or reserved", name));
    }
    const ElementType type = TypeInSafetensors(spec.type);
    const uint64_t begin = std::exchange(end, end + ElementCount(spec.shape) * BytesOf(type));
    header += fmt::format(R"({}"{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", header.size() > 1 ? "," : "",
                          name, SafetensorsCodeOf(type), ShapeText(spec.shape), begin, end);
  }
  header += '}';
  if (header.size() > kMaxSafetensorsHeaderBytes) throw std::invalid_argument("too many tensors for one file");
  return WithLengthInFront<uint64_t>(header.append((8 - header.size() % 8) % 8, ' '));
}

std::string PartialPathFor(const std::string& path) {
  static std::atomic<uint64_t> files = 0;
  return JoinPath(ParentPath(path), fmt::format(".dumpdiff.{}.{}.partial", getpid(), files++));
}

}  // namespace

std::string JsonEscaped(std::string_view name) {
  std::string escaped;
  for (const char c : Printable(name)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

StagedFile::StagedFile(const std::string& path) : StagedFile(path, PartialPathFor(path)) {}

StagedFile::StagedFile(std::string path, const std::string& partial)
    : OutputFile(partial), final_path_(std::move(path)), partial_path_(partial) {}

StagedFile::~StagedFile() { unlink(partial_path_.c_str()); }

void StagedFile::Commit() {
  Close();
  if (std::rename(partial_path_.c_str(), final_path_.c_str()) != 0) ThrowWriteError("write", final_path_);
}

ElementType WriteNpy(const std::string& path, const TensorView& tensor, NpyBFloat16 bfloat16) {
  const bool as_v2 = tensor.type == ElementType::kBFloat16 && bfloat16 == NpyBFloat16::kAsV2;
  const ElementType stored = as_v2 || !NpyCodeOf(tensor.type).empty() ? tensor.type : WidenedType(tensor.type);
  StagedFile file(path);
  file.Write(NpyPreamble(stored, tensor.shape));
  WriteElements(tensor, stored, file);
  file.Commit();
  return stored;
}

ElementType TypeInSafetensors(ElementType type) { return SafetensorsCodeOf(type).empty() ? WidenedType(type) : type; }

SafetensorsWriter::SafetensorsWriter(const std::string& path, std::vector<TensorSpec> specs)
    : specs_(std::move(specs)), file_(path) {
  file_.Write(SafetensorsPreamble(specs_));
}

void SafetensorsWriter::Append(const TensorView& tensor) {
  const TensorSpec& spec = specs_.at(appended_++);
  if (tensor.type != spec.type || tensor.shape != spec.shape) {
    throw std::runtime_error(fmt::format("the tensor '{}' changed while it was written", spec.name));
  }
  WriteElements(tensor, TypeInSafetensors(tensor.type), file_);
}

void SafetensorsWriter::Commit() {
  if (appended_ != specs_.size()) throw std::logic_error("a .safetensors file lacks tensors that its header names");
  file_.Commit();
}

void WriteSafetensors(const std::string& path, std::span<const NamedView> tensors) {
  std::vector<TensorSpec> specs;
  for (const NamedView& tensor : tensors) specs.push_back({tensor.name, tensor.view.type, tensor.view.shape});
  SafetensorsWriter writer(path, std::move(specs));
  for (const NamedView& tensor : tensors) writer.Append(tensor.view);
  writer.Commit();
}

}  // namespace dumpdiff
