#include "formats/tensor_files/text_tensor.h"

#include <algorithm>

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
  Result<NumberLines> lines = ParseNumberLines(text, preamble.body, input.options.dtype.value_or(ElementType::kFloat32),
                                               converted.empty() ? *input.file : in_memory);
  if (!lines) return Forward(lines);
  const Result<Shape> final_shape = shape ? Result<Shape>(*shape) : ShapeOfTable(text, lines->layout);
  if (!final_shape) return Forward(final_shape);
  if (Status counted = CheckValueCount(text, preamble.body, lines->layout, *final_shape); !counted) {
    return Forward(counted);
  }
  const Tensor& values = lines->values;
  return Tensor::In(values.storage, values.view.data, values.view.type, *final_shape);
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
