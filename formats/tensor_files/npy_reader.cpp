#include "formats/tensor_files/npy_reader.h"

#include <algorithm>
#include <array>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

struct NpyType {
  std::string_view code;
  StoredType stored;
};

constexpr std::array<NpyType, 14> kNpyTypes = {{
    {"b1", {ElementType::kBool}},
    {"i1", {ElementType::kInt8}},
    {"i2", {ElementType::kInt16}},
    {"i4", {ElementType::kInt32}},
    {"i8", {ElementType::kInt64}},
    {"u1", {ElementType::kUint8}},
    {"u2", {ElementType::kUint16}},
    {"u4", {ElementType::kUint32}},
    {"u8", {ElementType::kUint64}},
    {"f2", {ElementType::kFloat16}},
    {"f4", {ElementType::kFloat32}},
    {"f8", {ElementType::kFloat64}},
    {"c8", {ElementType::kFloat32, Packing::kComplex}},
    {"c16", {ElementType::kFloat64, Packing::kComplex}},
}};

struct NpyHeader : NpyArray {
  int version = 0;
  size_t data_offset = 0;
  StoredType type;
  std::string note;
};

bool SkipLiteral(std::string_view token, std::string_view& text) {
  text = Trim(text);
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

std::optional<std::string_view> TakeQuoted(std::string_view& text) {
  SkipLiteral("u", text);
  if (SkipLiteral("'", text)) return TakeUntil('\'', text);
  if (SkipLiteral("\"", text)) return TakeUntil('"', text);
  return std::nullopt;
}

Result<Shape> TakeNpyShape(std::string_view& text) {
  if (!SkipLiteral("(", text)) return Fail("the shape in its header is not a tuple");
  Shape shape;
  for (std::string_view items = Trim(TakeUntil(')', text)); !items.empty(); items = Trim(items)) {
    std::string_view item = Trim(TakeUntil(',', items));
    if (item.ends_with('L')) item.remove_suffix(1);
    const std::optional<int64_t> extent = ParseInteger(item);
    if (!extent) return Fail("impossible shape: the extent '{}' is no integer or overflows", item.substr(0, 40));
    if (shape.size() == kMaxRank) return Fail("impossible shape: more than {} axes", kMaxRank);
    shape.push_back(*extent);
  }
  return shape;
}

Status ParseNpyDictionary(std::string_view text, NpyHeader& header) {
  bool has_order = false;
  bool has_shape = false;
  if (!SkipLiteral("{", text)) return Fail("its header is not a dictionary");
  while (!SkipLiteral("}", text)) {
    const std::optional<std::string_view> key = TakeQuoted(text);
    if (!key || !SkipLiteral(":", text)) return Fail("its header is damaged");
    if (*key == "descr") {
      if (SkipLiteral("[", text)) return Fail("it holds records (a structured dtype), not numbers");
      header.descr = TakeQuoted(text).value_or("").substr(0, 40);
    } else if (*key == "fortran_order") {
      header.fortran_order = SkipLiteral("True", text);
      has_order = header.fortran_order || SkipLiteral("False", text);
    } else if (*key == "shape") {
      Result<Shape> shape = TakeNpyShape(text);
      if (!shape) return Forward(shape);
      header.shape = std::move(*shape);
      has_shape = true;
    } else {
      return Fail("its header has the unknown key '{}'", key->substr(0, 40));
    }
    SkipLiteral(",", text);
  }
  if (header.descr.empty() || !has_order || !has_shape) return Fail("its header lacks descr, fortran_order or shape");
  return {};
}

// NumPy saves the types of ml_dtypes without their names.
std::optional<ElementType> TypeOfUnnamed(std::string_view code, std::optional<ElementType> dtype) {
  if (code == "f1") return ElementType::kFloat8E5M2;
  if (dtype && code == fmt::format("V{}", BytesOf(*dtype))) return dtype;
  if (code == "V2") return ElementType::kBFloat16;
  return std::nullopt;
}

Status ResolveNpyType(std::optional<ElementType> dtype, NpyHeader& header) {
  std::string_view code = header.descr;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  for (const NpyType& known : kNpyTypes) {
    if (known.code != code) continue;
    header.type = known.stored;
    header.note = known.stored.Note();
    return {};
  }
  if (const std::optional<ElementType> type = TypeOfUnnamed(code, dtype)) {
    header.type = {*type};
    header.note = fmt::format("{} read as {}", code, NameOf(*type));
    return {};
  }
  if (code == "V1") return Fail("V1 does not say which one-byte type it holds; name it with --dtype");
  if (code.starts_with('O')) return Fail("it is an object array, whose data is a pickle and is not read");
  if (header.HoldsLabels()) return Fail("it holds strings or dates ('{}'), not numbers", header.descr);
  return Fail("unsupported dtype '{}'", header.descr);
}

Result<NpyHeader> ParseUntypedNpyHeader(Bytes file) {
  if (!AsText(file).starts_with(kNpyMagic)) return Fail("not an .npy file: it lacks NumPy's magic number");
  if (file.size() < 12) return Fail("truncated: it ends inside its header");
  NpyHeader header{{}, static_cast<int>(file[6])};
  if (header.version < 1 || header.version > 3) return Fail("unknown .npy version {}", header.version);
  const size_t start = header.version == 1 ? 10 : 12;
  const size_t length = header.version == 1 ? LoadAt<uint16_t>(&file[8]) : LoadAt<uint32_t>(&file[8]);
  if (length > file.size() - start) return Fail("truncated: it ends inside its header of {} bytes", length);
  if (length > kMaxNpyHeaderBytes) return Fail("its header is past the limit of {} bytes", kMaxNpyHeaderBytes);
  header.data_offset = start + length;
  if (Status parsed = ParseNpyDictionary(AsText(file.subspan(start, length)), header); !parsed) return Forward(parsed);
  return header;
}

Result<NpyHeader> ParseNpyHeader(Bytes file, std::optional<ElementType> dtype) {
  Result<NpyHeader> header = ParseUntypedNpyHeader(file);
  if (Status resolved = header ? ResolveNpyType(dtype, *header) : Status(); !resolved) return Forward(resolved);
  return header;
}

void MakeColumnMajor(const NpyHeader& header, TensorView& view) {
  int64_t stride = header.type.packing == Packing::kComplex ? 2 : 1;
  for (size_t axis = 0; axis < header.shape.size(); ++axis) {
    view.strides[axis] = stride;
    stride *= header.shape[axis];
  }
}

}  // namespace

bool LooksLikeNpy(const FileStart& start) { return start.text.starts_with(kNpyMagic); }

bool NpyArray::HoldsLabels() const {
  const size_t kind = descr.find_first_not_of("<>|=");
  return kind != std::string::npos && descr.find_first_of("SUaMm") == kind;
}

bool HoldsNpyLabels(Bytes start) {
  const Result<NpyHeader> header = ParseUntypedNpyHeader(start);
  return header && header->HoldsLabels();
}

Result<Tensor> DecodeNpyArray(const NpyArray& array, const Payload& data, std::optional<ElementType> dtype) {
  NpyHeader header{array};
  if (Status resolved = ResolveNpyType(dtype, header); !resolved) return Forward(resolved);
  Result<Tensor> tensor = DenseTensorIn(data, header.type, header.shape);
  if (!tensor) return tensor;
  if (header.fortran_order && tensor->view.Count() > 0) MakeColumnMajor(header, tensor->view);
  return header.descr.starts_with('>') ? FromBigEndian(std::move(*tensor)) : tensor;
}

Result<Tensor> DecodeNpy(const Payload& file, std::optional<ElementType> dtype) {
  const Result<NpyHeader> header = ParseUntypedNpyHeader(file.bytes);
  if (!header) return Forward(header);
  return DecodeNpyArray(*header, {file.storage, file.bytes.subspan(header->data_offset)}, dtype);
}

std::string NpyNote(Bytes start, std::optional<ElementType> dtype) {
  const Result<NpyHeader> header = ParseNpyHeader(start, dtype);
  return header ? header->note : "";
}

Result<TensorFile> ReadNpy(const ReaderInput& input) {
  const Result<NpyHeader> header = ParseNpyHeader(input.Content(), input.options.dtype);
  if (!header) return Forward(header);
  const auto load = [file = input.file, dtype = input.options.dtype] {
    return DecodeNpy({file, file->Content()}, dtype);
  };
  return TensorFile{{{"", load, header->note}},
                    {{"version", std::to_string(header->version)},
                     {"descr", header->descr},
                     {"order", header->fortran_order ? "Fortran" : "C"}}};
}

std::string_view NpyCodeOf(ElementType type) {
  const auto* known =
      std::find_if(kNpyTypes.begin(), kNpyTypes.end(), [&](const NpyType& npy) { return npy.stored.element == type; });
  return known == kNpyTypes.end() ? "" : known->code;
}

}  // namespace dumpdiff
