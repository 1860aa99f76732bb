// A CSV file with a header line, as a program writes it or as a spreadsheet saves it again: with a BOM, CRLF, another
// delimiter, a title above the header, blank rows, other letter case, or moved columns.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

inline constexpr size_t kMaxCsvLineBytes = size_t{1} << 20;

// It points into the text.
class CsvTableText {
 public:
  using Visitor = std::function<Status(const std::vector<std::string_view>& cells)>;

  // Fails unless one of the first lines names all the `columns`.
  static Result<CsvTableText> Open(std::string_view text, const std::vector<std::string_view>& columns);

  // These count the `columns` that were asked for.
  size_t PlaceOf(size_t column) const { return places_[column]; }
  bool IsLast(size_t column) const { return places_[column] + 1 == named_cells_; }

  // Gives the trimmed cells of each line that has any and that `is_wanted`. Stops at a failure, and names its line.
  Status ForEachLine(const Visitor& visit, const std::function<bool(std::string_view line)>& is_wanted = {}) const;

 private:
  bool TakeAsHeader(std::string_view line, const std::vector<std::string_view>& columns);

  std::string_view body_;
  int64_t header_line_ = 1;
  char delimiter_ = ',';
  std::vector<size_t> places_;
  size_t named_cells_ = 0;
};

}  // namespace dumpdiff
