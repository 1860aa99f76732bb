#include "formats/tensor_files/saved_text.h"

#include <gmock/gmock.h>

namespace dumpdiff::testing {
namespace {

std::string SavedAsUtf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u'\uFEFF' + std::u16string(text)) {
    bytes += {static_cast<char>(big_endian ? unit >> 8 : unit), static_cast<char>(big_endian ? unit : unit >> 8)};
  }
  return bytes;
}

std::string PlainTextOf(const std::string& saved) {
  std::string converted;
  return std::string(PlainText(saved, converted));
}

TEST(SavedText, Utf16IsReadInBothByteOrdersWhateverItsLineEndsAndFlaws) {
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(PlainTextOf(SavedAsUtf16(u"# \u00B5\u4E2D\r\n1 2\r\n", big_endian)), "# \u00B5\u4E2D\r\n1 2\r\n");
    EXPECT_EQ(PlainTextOf(SavedAsUtf16(u"1\r2\r", big_endian)), "1\n2\n");
    EXPECT_EQ(PlainTextOf(SavedAsUtf16(u"1\n2", big_endian) + '3'), "1\n2");
    EXPECT_EQ(PlainTextOf(SavedAsUtf16(u"#\xD83D\n1", big_endian)), "#\uFFFD\n1");
    EXPECT_EQ(PlainTextOf(SavedAsUtf16(u"", big_endian)), "");
  }
}

}  // namespace
}  // namespace dumpdiff::testing
