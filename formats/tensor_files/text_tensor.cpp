#include "formats/tensor_files/text_tensor.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <charconv>
#include <cmath>

#include "formats/core/element_codec.h"
#include "formats/tensor_files/number_lines.h"
#include "formats/tensor_files/saved_text.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

// The comments and blank lines above the first value.
struct TextPreamble {
  std::optional<std::string_view> shape;  // what follows "shape:"
  std::string_view body;
};

TextPreamble SplitPreamble(std::string_view text) {
  constexpr std::string_view kFiller = " \t\r,;\"";
  TextPreamble preamble{.body = text};
  for (; !text.empty(); preamble.body = text) {
    std::string_view line = TakeUntil('\n', text);
    line.remove_prefix(std::min(line.find_first_not_of(kFiller), line.size()));
    if (line.empty() || line.starts_with("sep=")) continue;  // the latter is a hint for Excel
    if (line.front() != '#' || StartsWithSpreadsheetError(line)) break;
    line.remove_prefix(1);
    if (preamble.shape || line.find(':') == std::string_view::npos) continue;
    if (!EqualIgnoringCase(Trim(TakeUntil(':', line)), "shape")) continue;
    line = line.substr(0, line.find_first_of("tT#"));  // the total is ignored, as the harness does
    preamble.shape = line.substr(0, line.find_last_not_of(kFiller) + 1);
  }
  return preamble;
}

tl::unexpected<Error> DecimalComma(std::string_view text, const char* comma) {
  return Fail("line {}: it seems to have a decimal comma; write a decimal point, or give a shape that fits the values",
              LineNumberAt(text, comma));
}

Result<Shape> ShapeOfTable(std::string_view text, const NumberLayout& layout) {
  if (layout.count == 0) return Fail("it holds neither a '# shape:' line nor any value");
  if (layout.tight_comma != nullptr && !layout.has_point && !layout.has_two_commas) {
    return DecimalComma(text, layout.tight_comma);
  }
  if (layout.ragged != nullptr) {
    return Fail("line {}: it does not have {} values as line {} has; without a '# shape:' line, give --shape",
                LineNumberAt(text, layout.ragged), layout.columns, LineNumberAt(text, layout.first_line));
  }
  if (layout.columns == 1 || layout.columns == layout.count) return Shape{layout.count};
  return Shape{layout.count / layout.columns, layout.columns};
}

Status CheckValueCount(std::string_view text, std::string_view body, const NumberLayout& layout, const Shape& shape) {
  const int64_t expected = ElementCount(shape);
  if (layout.count == expected) return {};
  if (layout.count > expected && layout.tight_comma != nullptr && !layout.has_point && !layout.has_two_commas) {
    return DecimalComma(text, layout.tight_comma);
  }
  return Fail("line {}: {}: the shape {} takes {} values, but there are {}",
              LineNumberAt(text, LineOfValue(body, std::min(expected, layout.count - 1))),
              layout.count < expected ? "the values end early" : "the values go on", ShapeText(shape), expected,
              layout.count);
}

Result<NumberLines> ParseUntypedLines(std::string_view text, std::string_view body, const Storage& storage) {
  if (body.empty() || !AreWholeNumbers(body, storage))
    return ParseNumberLines(text, body, ElementType::kFloat64, storage);
  Result<NumberLines> with_sign = ParseNumberLines(text, body, ElementType::kInt64, storage);
  if (with_sign) return with_sign;
  Result<NumberLines> without = ParseNumberLines(text, body, ElementType::kUint64, storage);
  return without ? without : with_sign;
}

// Whether the nearest float32, printed with as many digits as the value has, is the value again.
bool LosesNoDigitAsFloat32(double value) {
  const double narrow = static_cast<float>(value);
  if (narrow == value || std::isnan(value)) return true;
  std::array<char, 32> buffer{};
  const std::string_view shortest(
      buffer.data(), std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific).ptr);
  const int decimals = std::max(static_cast<int>(shortest.find('e')) - 2, 0);
  return ParseDouble(fmt::format("{:.{}e}", narrow, decimals)) == value;
}

Result<Tensor> NarrowedIfLossless(const Tensor& decimals) {
  for (int64_t i = 0; i < decimals.view.Count(); ++i) {
    if (!LosesNoDigitAsFloat32(LoadAt<double>(decimals.view.data + i * sizeof(double)))) return decimals;
  }
  return RoundedText(decimals, ElementType::kFloat32);
}

Result<Tensor> ParseTextTensor(const ReaderInput& input) {
  std::string converted;
  const std::string_view text = PlainText(AsText(input.Content()), converted);
  const TextPreamble preamble = SplitPreamble(text);
  std::optional<Shape> shape = input.options.shape;
  if (preamble.shape) {
    shape = ParseShapeText(*preamble.shape);
    if (!shape) {
      return Fail("line {}: impossible shape '{}': it is not like 2x3, or it overflows",
                  LineNumberAt(text, preamble.shape->data()), Trim(*preamble.shape).substr(0, 80));
    }
  }
  const Storage in_memory;
  const Storage& storage = converted.empty() ? *input.file : in_memory;
  const std::optional<ElementType> dtype = input.options.dtype;
  Result<NumberLines> lines =
      dtype ? ParseNumberLines(text, preamble.body, *dtype, storage) : ParseUntypedLines(text, preamble.body, storage);
  if (!lines) return Forward(lines);
  const Result<Shape> final_shape = shape ? Result<Shape>(*shape) : ShapeOfTable(text, lines->layout);
  if (!final_shape) return Forward(final_shape);
  if (Status counted = CheckValueCount(text, preamble.body, lines->layout, *final_shape); !counted) {
    return Forward(counted);
  }
  const Tensor& values = lines->values;
  Tensor tensor = Tensor::In(values.storage, values.view.data, values.view.type, *final_shape);
  if (dtype || !IsFloat(tensor.view.type)) return tensor;
  tensor.numbers = Numbers::kDecimal;
  return input.options.keeps_digits ? tensor : NarrowedIfLossless(tensor);
}

}  // namespace

bool HasTextExtension(std::string_view name) {
  const auto is_named = [&](std::string_view extension) { return EqualIgnoringCase(ExtensionOf(name), extension); };
  return is_named(".txt") || is_named(".csv") || is_named(".tsv");
}

bool IsText(const FileStart& start) {
  std::string converted;
  const std::string_view text = PlainText(start.text, converted);
  return std::none_of(text.begin(), text.end(), [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); });
}

bool LooksLikeTextTensor(const FileStart& start) {
  std::string converted;
  TextPreamble preamble = SplitPreamble(PlainText(start.text, converted));
  if (preamble.shape) return true;
  if (!HasTextExtension(start.name)) return false;
  // The start of the file may end inside a number.
  const std::string_view line = TakeUntil('\n', preamble.body);
  return IsNumberLine(line.substr(0, line.find_last_of("0123456789fFnNyY") + 1));
}

Result<TensorFile> ReadTextTensor(const ReaderInput& input) {
  const std::optional<ElementType> dtype = input.options.dtype;
  return TensorFile{
      {{"", [input] { return ParseTextTensor(input); }, dtype ? fmt::format("text read as {}", NameOf(*dtype)) : ""}}};
}

Tensor RoundedText(const Tensor& decimals, ElementType type) {
  const size_t width = BytesOf(type);
  const int64_t count = decimals.view.Count();
  const auto memory = HeapBytes::Allocate(count * width);
  if (!memory) return decimals;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = LoadAt<double>(decimals.view.data + i * sizeof(double));
    std::byte* element = (*memory)->Data() + i * width;
    if (type == ElementType::kFloat32 && std::abs(value) <= FLT_MAX) {
      StoreAt(element, static_cast<float>(value));
      continue;
    }
    EncodeElement(type, value, element);
    const double stored = DecodeElement(type, element);
    const bool is_same = stored == value || (std::isnan(stored) && std::isnan(value));
    // The types of one byte saturate where the others overflow.
    const bool is_rounded =
        std::isfinite(stored) && std::isfinite(value) &&
        std::abs(stored - value) <=
            std::max(EpsilonOf(type) / 2 * std::abs(value), std::ldexp(EpsilonOf(type), InfoOf(type).least_exponent));
    if (!is_same && !is_rounded) return decimals;
  }
  return Tensor::In(*memory, (*memory)->Data(), type, decimals.view.shape);
}

std::optional<Shape> ParseShapeText(std::string_view text) {
  std::string list(Trim(text));
  if ((list.starts_with('(') && list.ends_with(')')) || (list.starts_with('[') && list.ends_with(']'))) {
    list = list.substr(1, list.size() - 2);
  }
  std::replace_if(
      list.begin(), list.end(), [](char c) { return c == 'x' || c == 'X'; }, ',');
  std::optional<Shape> shape = ParseList(fmt::format("[{}]", list));
  return shape && CheckedElementCount(*shape) ? shape : std::nullopt;
}

}  // namespace dumpdiff
