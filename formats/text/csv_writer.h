#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/core/element_codec.h"
#include "formats/core/shape.h"

namespace dumpdiff {

// Whether a spreadsheet would evaluate the text. Leading apostrophes are looked through, so that the guard, one more
// apostrophe, can be undone.
bool LooksLikeFormula(std::string_view text);

// The shortest text that reads back as `value`; integers in full.
std::string NumberText(Wide value);

// Builds RFC 4180 text in memory, one cell at a time.
class CsvWriter {
 public:
  explicit CsvWriter(size_t expected_bytes = 0) : text_(expected_bytes, '\0') {}

  // Text from outside: made printable, and guarded against being taken for a formula.
  void Text(std::string_view text) { text.empty() ? Empty() : Guarded(text); }
  // Quoted where needed and otherwise unchanged.
  void Verbatim(std::string_view text) { text.empty() ? Empty() : Quoted(text); }
  // Text of our own, which needs no quotes.
  void Word(std::string_view text) { EndCell(std::ranges::copy(text, Room(text.size())).out); }
  void List(const Shape& numbers);
  void Integer(int64_t value) { value == 0 ? Word("0") : AppendInteger(value); }
  void Unsigned(uint64_t value, std::string_view prefix = "");
  // Every digit of the value.
  void Exact(Wide value);
  // The same, always with a point or an exponent: polars takes a column for integers if it starts with some.
  void Float(Wide value);
  // As many digits as a float32 holds, which is what a mean is good for.
  void Rounded(std::optional<double> value);
  void Flag(bool set) { set ? Integer(1) : Empty(); }
  void Empty(size_t cells = 1) {
    for (; cells > 0; --cells) EndCell(Room(0));
  }
  void EndRow() { text_[size_ - 1] = '\n'; }

  std::string Take();

 private:
  // A float that was written before. Finding its digits takes long, and sides and rows often share theirs.
  struct Written {
    double value = 0;
    bool is_rounded = false;
    uint8_t length = 0;
    size_t place = 0;
  };

  // Where a cell of that many characters and its comma may be written.
  char* Room(size_t characters) {
    if (size_ + characters >= text_.size()) Grow(characters);
    return text_.data() + size_;
  }
  void Grow(size_t characters);
  void EndCell(char* end) {
    *end = ',';
    size_ = end + 1 - text_.data();
  }
  void Guarded(std::string_view text);
  void Quoted(std::string_view text);
  void AppendInteger(int64_t value);
  void AppendFloat(double value, bool is_rounded);

  std::string text_;
  size_t size_ = 0;
  std::vector<Written> written_;
};

}  // namespace dumpdiff
