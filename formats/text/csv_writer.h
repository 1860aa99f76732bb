#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "formats/core/element_codec.h"

namespace dumpdiff {

// Whether a spreadsheet would evaluate the text. Leading apostrophes are looked through, so that the guard, one more
// apostrophe, can be undone.
bool LooksLikeFormula(std::string_view text);

// The shortest text that reads back as `value`; integers in full.
std::string NumberText(Wide value);

// Builds RFC 4180 text in memory, one cell at a time.
class CsvWriter {
 public:
  explicit CsvWriter(size_t expected_bytes = 0) { text_.reserve(expected_bytes); }

  // Text from outside: made printable, and guarded against being taken for a formula.
  void Text(std::string_view text);
  // Quoted where needed and otherwise unchanged.
  void Verbatim(std::string_view text);
  void Integer(int64_t value);
  void Unsigned(uint64_t value);
  // Every digit of the value.
  void Exact(Wide value);
  // The same, always with a point or an exponent: polars takes a column for integers if it starts with some.
  void Float(Wide value);
  // As many digits as a float32 holds, which is what a mean is good for.
  void Rounded(std::optional<double> value);
  void Flag(bool set) { Append(set ? "1" : ""); }
  void Empty(size_t cells = 1) { text_.append(cells, ','); }
  void EndRow() { text_.back() = '\n'; }

  std::string Take() { return std::exchange(text_, {}); }

 private:
  void Append(std::string_view cell);
  void AppendFloat(std::string_view digits);
  template <typename Number>
  void AppendNumber(Number value);

  std::string text_;
};

}  // namespace dumpdiff
