// Lines of numbers, parsed on all cores. Blanks, commas and semicolons part the values, and `#` starts a comment.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/core/tensor_view.h"

namespace dumpdiff {

// Places are pointers into the text, null if there is no such place. Line numbers are only worked out for a message.
struct NumberLayout {
  int64_t count = 0;
  int64_t columns = 0;                // values on the first line that has any
  const char* first_line = nullptr;   // that line
  const char* ragged = nullptr;       // the first line with another number of values
  const char* tight_comma = nullptr;  // the first comma between two digits, which may be a decimal comma
  bool has_point = false;             // only looked for on lines with a tight comma
  bool has_two_commas = false;        // on one line
};

struct NumberLines {
  Tensor values;  // of rank 1
  NumberLayout layout;
};

// `body` is the end of `text`. Narrow floats are rounded to; a value that `type` cannot hold is refused with its line.
Result<NumberLines> ParseNumberLines(std::string_view text, std::string_view body, ElementType type,
                                     const Storage& storage);

// Whether every value is written without a point or an exponent.
bool AreWholeNumbers(std::string_view body, const Storage& storage);

// From 1.
int64_t LineNumberAt(std::string_view text, const char* place);

// The line of `body` that holds the value with this index.
const char* LineOfValue(std::string_view body, int64_t index);

// Such as #DIV/0!, which must not pass for a comment.
bool StartsWithSpreadsheetError(std::string_view text);

// Whether the line has a value and nothing but values.
bool IsNumberLine(std::string_view line);

}  // namespace dumpdiff
