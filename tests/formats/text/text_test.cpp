#include <gtest/gtest.h>

#include "formats/text/character_search.h"
#include "formats/text/csv_writer.h"
#include "formats/text/strings.h"

namespace dumpdiff::testing {
namespace {

TEST(CharacterSearch, FindsACharacterAtEveryPlaceOfEveryLength) {
  for (size_t length = 1; length < 50; ++length) {
    const std::string plain(length, 'a');
    EXPECT_TRUE(IsPlainText(plain));
    EXPECT_EQ(FindCharacter(plain.data(), plain.data() + length, '\xE9'), plain.data() + length);
    for (size_t place = 0; place < length; ++place) {
      std::string text = plain;
      text[place] = text.back() = '\xE9';
      EXPECT_EQ(FindCharacter(text.data(), text.data() + length, '\xE9'), text.data() + place);
      text = plain;
      text[place] = '\x1B';
      EXPECT_FALSE(IsPlainText(text)) << length << ' ' << place;
    }
  }
}

TEST(CsvWriter, ANumberIsWrittenTheSameWhateverCameBefore) {
  const auto write = [](int number, CsvWriter& csv) {
    const double value = (number % 701) / 7.0 - 20;
    csv.Rounded(value);
    csv.Float(value);
    csv.Rounded(value);
    csv.EndRow();
  };
  CsvWriter all;
  std::string one_by_one;
  for (int number = 0; number < 3000; ++number) {
    CsvWriter fresh;
    write(number, fresh);
    write(number, all);
    one_by_one += fresh.Take();
  }
  EXPECT_TRUE(one_by_one.starts_with("-20.0,-20.0,-20.0\n-19.857143,-19.857142857142858,-19.857143\n"));
  EXPECT_TRUE(all.Take() == one_by_one);
}

}  // namespace
}  // namespace dumpdiff::testing
