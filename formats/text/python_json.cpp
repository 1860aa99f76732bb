#include "formats/text/python_json.h"

#include <cmath>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

bool IsRefusedNumber(std::string_view word) {
  constexpr size_t kLongestSafeInteger = 18;
  if (word.find_first_not_of("-0123456789") == std::string_view::npos) return word.size() > kLongestSafeInteger;
  return word.find_first_of("NIeE") != std::string_view::npos && !std::isfinite(ParseDouble(word).value_or(0));
}

// Puts quotes around the numbers that a JSON parser refuses.
std::string WithOddNumbersQuoted(std::string_view text) {
  constexpr std::string_view kWordEnds = " \t\r\n,:[]{}\"";
  std::string quoted;
  quoted.reserve(text.size() + text.size() / 16 + simdjson::SIMDJSON_PADDING);
  size_t copied = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (text[at] == '-' || text[at] == 'N' || text[at] == 'I' || (text[at] >= '0' && text[at] <= '9')) {
      const std::string_view word = text.substr(at, text.find_first_of(kWordEnds, at) - at);
      if (IsRefusedNumber(word)) {
        quoted.append(text.substr(copied, at - copied)).append("\"").append(word) += '"';
        copied = at + word.size();
      }
      at += word.size() - 1;
    }
  }
  quoted += text.substr(copied);
  return quoted;
}

}  // namespace

Result<simdjson::dom::element> PythonJson::Parse(std::string_view text, size_t deepest) {
  const std::string json = WithOddNumbersQuoted(WithoutBom(text));
  simdjson::dom::element root;
  simdjson::error_code error = parser_.allocate(json.size(), deepest);
  if (error == simdjson::SUCCESS) error = parser_.parse(json).get(root);
  if (error != simdjson::SUCCESS) return Fail("truncated or damaged JSON: {}", simdjson::error_message(error));
  return root;
}

std::optional<double> JsonNumber(simdjson::simdjson_result<simdjson::dom::element> json) {
  if (double number = 0; json.get(number) == simdjson::SUCCESS) return number;
  if (bool truth = false; json.get(truth) == simdjson::SUCCESS) return truth ? 1 : 0;
  return ParseDouble(JsonString(json));
}

std::string_view JsonString(simdjson::dom::element json) {
  std::string_view text;
  return json.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

std::string_view JsonString(simdjson::simdjson_result<simdjson::dom::element> json) {
  return json.error() == simdjson::SUCCESS ? JsonString(json.value_unsafe()) : std::string_view();
}

}  // namespace dumpdiff
