#include "formats/tensor_files/saved_text.h"

#include <utf8.h>

#include <algorithm>
#include <cstdint>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

std::string FromUtf16(std::string_view saved) {
  std::u16string units(saved.size() / 2 - 1, 0);
  for (size_t i = 0, low = saved.front() == '\xFF' ? 0 : 1; i < units.size(); ++i) {
    units[i] = static_cast<uint8_t>(saved[2 * i + 2 + low]) | static_cast<uint8_t>(saved[2 * i + 3 - low]) << 8;
  }
  // Surrogates occur only in comments. They are replaced, since utfcpp would refuse the whole file for a stray one.
  std::replace_if(
      units.begin(), units.end(), [](char16_t unit) { return unit >> 11 == 0x1B; }, u'\uFFFD');
  return utf8::utf16to8(units);
}

}  // namespace

std::string_view PlainText(std::string_view saved, std::string& converted) {
  std::string_view text = WithoutBom(saved);
  if (saved.starts_with("\xFF\xFE") || saved.starts_with("\xFE\xFF")) {
    converted = FromUtf16(saved);
    text = converted;
  }
  const size_t line_end = text.find_first_of("\r\n");
  const size_t after_returns = text.find_first_not_of('\r', line_end);
  if (after_returns == std::string_view::npos || text[after_returns] == '\n') return text;
  converted = std::string(text);
  std::replace(converted.begin(), converted.end(), '\r', '\n');
  return converted;
}

}  // namespace dumpdiff
