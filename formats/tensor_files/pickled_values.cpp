#include "formats/tensor_files/pickled_values.h"

#include <fmt/ranges.h>
#include <utf8.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/decoded_bytes.h"

namespace dumpdiff {
namespace {

std::string HexOf(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(std::span(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()), ""));
}

using PickleKind = PickleNode::Kind;

// Protocol 2 has no bytes. It calls encode(text, 'latin1'), so that each character of the UTF-8 text is one byte.
struct PickledBytes {
  std::string_view text;
  bool is_utf8 = false;
};

std::optional<PickledBytes> BytesIn(const PickleNode& node) {
  if (node.kind == PickleKind::kBytes || node.kind == PickleKind::kText) return PickledBytes{node.text};
  if (node.Calls("bytes") && node.Arguments().empty()) return PickledBytes{};
  if (node.Calls("encode") && node.Arguments().size() == 2) return PickledBytes{node.Arguments()[0]->text, true};
  return std::nullopt;
}

Result<Payload> Decoded(const PickledBytes& bytes, const std::shared_ptr<const Storage>& pickled) {
  if (!bytes.is_utf8) return Payload{pickled, AsBytes(bytes.text)};
  const char* at = bytes.text.data();
  const char* const end = at + bytes.text.size();
  if (!utf8::is_valid(at, end)) return Fail("its pickle is damaged: bytes are not written as UTF-8");
  return DecodeInWindows(utf8::unchecked::distance(at, end), [&](uint64_t, std::span<std::byte> window) {
    for (std::byte& byte : window) byte = static_cast<std::byte>(utf8::unchecked::next(at));
    return Status{};
  });
}

bool IsNumpyDtype(const PickleNode& node) {
  return node.Calls("dtype") && node.Callee().module == "numpy" && !node.Arguments().empty();
}

// dtype('f4', False, True), with the byte order second in its state. ml_dtypes gives a class in place of the code.
PickledArray ArrayOfDtype(const PickleNode& dtype, const PickleNode& data) {
  const PickleNode& code = *dtype.Arguments()[0];
  const bool has_order = dtype.state != nullptr && dtype.state->items.size() > 1;
  PickledArray parsed{{std::string(has_order ? dtype.state->items[1]->text.substr(0, 1) : "")}, {}, &data};
  if (code.kind == PickleKind::kGlobal) parsed.type = ParseElementType(code.text);
  parsed.array.descr += parsed.type ? fmt::format("V{}", BytesOf(*parsed.type)) : std::string(code.text.substr(0, 40));
  return parsed;
}

bool IsNumpyScalar(const PickleNode& node) {
  return node.Calls("scalar") && node.Arguments().size() == 2 && IsNumpyDtype(*node.Arguments()[0]);
}

std::optional<std::string> BytesText(const PickleNode& node) {
  const std::optional<PickledBytes> bytes = BytesIn(node);
  if (!bytes || bytes->text.size() > 8 * kMaxPickledNameBytes) return std::nullopt;
  const Result<Payload> decoded = Decoded(*bytes, nullptr);
  return decoded ? std::optional(std::string(AsText(decoded->bytes))) : std::nullopt;
}

// As Python's own number or text would be written, since the two are one key.
std::optional<std::string> NumpyScalarText(const PickleNode& scalar) {
  const PickledArray parsed = ArrayOfDtype(*scalar.Arguments()[0], *scalar.Arguments()[1]);
  const std::optional<std::string> bytes = BytesText(*parsed.data);
  if (!bytes) return std::nullopt;
  if (parsed.array.descr.starts_with("<U")) {
    std::string text;
    for (size_t at = 0; at + 4 <= bytes->size(); at += 4)
      utf8::unchecked::append(LoadAt<uint32_t>(&AsBytes(*bytes)[at]), std::back_inserter(text));
    return text;
  }
  const Result<Tensor> value =
      DecodeNpyArray(parsed.array, {std::make_shared<Storage>(), AsBytes(*bytes)}, parsed.type);
  if (!value || value->view.Count() != 1) return HexOf(*bytes);
  const Wide number = DecodeExactly(value->view.type, value->view.data);
  return IsFloat(value->view.type) ? fmt::format("{}", static_cast<double>(number)) : fmt::format("{:.0f}", number);
}

class KeyWriter {
 public:
  std::optional<std::string> TextOf(const PickleNode& key) {
    // This also ends a key that contains itself.
    if (++values_ > kMostValues || key.text.size() > kMaxPickledNameBytes) return std::nullopt;
    switch (key.kind) {
      case PickleKind::kNone:
        return "None";
      case PickleKind::kInteger:
        return std::to_string(key.integer);
      case PickleKind::kLongInteger:
        return "0x" + HexOf(std::string(key.text.rbegin(), key.text.rend()));
      case PickleKind::kFloat:
        return fmt::format("{}", key.number);
      case PickleKind::kText:
      case PickleKind::kBytes:
        return std::string(key.text);
      case PickleKind::kGlobal:
        return NameOfGlobal(key);
      case PickleKind::kSequence:
      case PickleKind::kDictionary:
        return TupleOf(key.items, key.is_set);
      case PickleKind::kCall:
        return TextOfObject(key);
      default:
        return std::nullopt;
    }
  }

 private:
  static constexpr size_t kMostValues = 256;

  std::optional<std::string> TupleOf(std::span<const PickleNode* const> items, bool is_set = false) {
    std::vector<std::string> parts;
    for (const PickleNode* item : items) {
      const std::optional<std::string> part = TextOf(*item);
      if (!part) return std::nullopt;
      parts.push_back(*part);
    }
    if (is_set) std::ranges::sort(parts);
    return fmt::format("({})", fmt::join(parts, ","));
  }

  std::optional<std::string> TextOfObject(const PickleNode& key) {
    if (BytesIn(key)) return BytesText(key);
    if (IsNumpyScalar(key)) return NumpyScalarText(key);
    if (key.Calls("frozenset") && !key.Arguments().empty()) return TupleOf(key.Arguments()[0]->items, true);
    const std::optional<std::string> arguments = TupleOf(key.Arguments());
    const std::optional<std::string> state = key.state == nullptr ? "" : TextOf(*key.state);
    if (!arguments || !state) return std::nullopt;
    return fmt::format("{}{}{}", key.Callee().text.substr(0, 80), *arguments, *state);
  }

  size_t values_ = 0;
};

std::optional<nlohmann::json> JsonOfPickled(const PickleNode& value, size_t depth, size_t& room) {
  if (room == 0 || depth > 3) return std::nullopt;
  --room;
  if (value.kind == PickleKind::kNone) return nlohmann::json();
  if (value.kind == PickleKind::kInteger) return nlohmann::json(value.integer);
  if (value.kind == PickleKind::kFloat) return nlohmann::json(value.number);
  if (value.kind == PickleKind::kText) return nlohmann::json(value.text.substr(0, 80));
  if (value.Calls("Size") && !value.Arguments().empty()) return JsonOfPickled(*value.Arguments()[0], depth + 1, room);
  if (IsNumpyScalar(value)) {
    const nlohmann::json number = nlohmann::json::parse(NumpyScalarText(value).value_or(""), nullptr, false);
    return number.is_number() ? std::optional<nlohmann::json>(std::in_place, number) : std::nullopt;
  }
  if (value.kind != PickleKind::kSequence) return std::nullopt;
  nlohmann::json list = nlohmann::json::array();
  for (const PickleNode* item : value.items) {
    std::optional<nlohmann::json> json = JsonOfPickled(*item, depth + 1, room);
    if (!json) return std::nullopt;
    list.push_back(std::move(*json));
  }
  return list;
}

}  // namespace

std::string NameOfGlobal(const PickleNode& global) {
  return fmt::format("{}.{}", global.module.substr(0, 80), global.text.substr(0, 80));
}

std::optional<Shape> PickledCounts(const PickleNode& node) {
  const PickleNode& list = node.Calls("Size") && !node.Arguments().empty() ? *node.Arguments()[0] : node;
  if (list.kind != PickleKind::kSequence || list.items.size() >= kMaxRank) return std::nullopt;
  Shape counts;
  for (const PickleNode* item : list.items) {
    if (item->kind != PickleKind::kInteger || item->integer < 0) return std::nullopt;
    counts.push_back(item->integer);
  }
  return counts;
}

TensorEntry PickledArray::Entry(const std::string& name, const std::shared_ptr<const Storage>& pickled) const {
  const std::optional<PickledBytes> bytes = BytesIn(*data);
  if (!bytes) return ReadyEntry(name, Fail("it is a NumPy array of records, or its bytes are not in the file"));
  const auto load = [described = array, dtype = type, order = axes, bytes = *bytes, pickled] {
    Result<Tensor> tensor = Decoded(bytes, pickled).and_then([&](const Payload& payload) {
      return DecodeNpyArray(described, payload, dtype);
    });
    if (!tensor) return tensor;
    const TensorView stored = tensor->view;
    for (size_t axis = 0; axis < order.size(); ++axis) {
      tensor->view.shape[axis] = stored.shape[order[axis]];
      tensor->view.strides[axis] = stored.strides[order[axis]];
    }
    return tensor;
  };
  return {name, load};
}

// _frombuffer(bytes, dtype, shape, order[, axes]), or any object with the state (1, shape, dtype, is Fortran, bytes).
std::optional<Result<PickledArray>> ParsePickledArray(const PickleNode& call) {
  const bool is_buffer = call.Calls("_frombuffer");
  const std::span<const PickleNode* const> given =
      is_buffer || call.state == nullptr ? call.Arguments() : std::span(call.state->items);
  const size_t dtype = is_buffer ? 1 : 2;
  const size_t expected = is_buffer ? 4 : 5;
  if (given.size() < expected || !IsNumpyDtype(*given[dtype]) || (!is_buffer && call.state == nullptr)) {
    if (is_buffer || (call.Calls("_reconstruct") && call.Callee().module.starts_with("numpy")))
      return Fail("it is a NumPy array that is pickled in an unknown way");
    return std::nullopt;
  }
  if (given.size() > 5) return Fail("it is a NumPy array with a mask");
  const std::optional<Shape> shape = PickledCounts(*given[is_buffer ? 2 : 1]);
  if (!shape) return Fail("impossible shape: it is negative or overflows");
  PickledArray parsed = ArrayOfDtype(*given[dtype], *given[is_buffer ? 0 : 4]);
  parsed.array.shape = *shape;
  parsed.array.fortran_order = is_buffer ? given[3]->text == "F" : given[3]->integer != 0;
  if (!is_buffer || given[3]->text != "K") return parsed;
  parsed.axes = PickledCounts(*given.back()).value_or(Shape());
  Shape all(shape->size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(parsed.axes, all)) return Fail("its order of axes does not fit its shape");
  return parsed;
}

std::optional<std::string> KeyText(const PickleNode& key) { return KeyWriter().TextOf(key); }

std::optional<std::string> PlainValueAsJson(const PickleNode& value) {
  size_t room = size_t{1} << 18;
  const std::optional<nlohmann::json> json = JsonOfPickled(value, 0, room);
  return json ? std::optional(json->dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) : std::nullopt;
}

}  // namespace dumpdiff
