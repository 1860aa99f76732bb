#include "formats/tensor_files/saved_text.h"

#include <algorithm>
#include <cstdint>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

void AppendUtf8(uint32_t code, std::string& text) {
  const int tail = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((tail == 0 ? 0 : 0xFF80U >> tail) | code >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string FromUtf16(std::string_view saved) {
  const size_t low = saved.front() == '\xFF' ? 0 : 1;
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<unsigned char>(saved[at + low]) | static_cast<unsigned char>(saved[at + 1 - low]) << 8;
  };
  std::string text;
  text.reserve(saved.size() / 2);
  for (size_t at = 2; at + 1 < saved.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < saved.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    AppendUtf8(code, text);
  }
  return text;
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
