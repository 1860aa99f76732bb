#include "formats/text/csv_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "formats/text/csv_reader.h"
#include "formats/text/strings.h"

namespace dumpdiff {

Result<CsvTableText> CsvTableText::Open(std::string_view text, const std::vector<std::string_view>& columns) {
  if (const Status readable = CheckCsvEncoding(text); !readable) return Forward(readable);
  CsvTableText table;
  table.body_ = WithoutBom(text);
  for (; !table.TakeAsHeader(TakeUntil('\n', table.body_), columns); ++table.header_line_) {
    if (table.header_line_ > kMaxLinesAboveCsvHeader) {
      return Fail("no header line with the columns {}", fmt::join(columns, ", "));
    }
  }
  return table;
}

bool CsvTableText::TakeAsHeader(std::string_view line, const std::vector<std::string_view>& columns) {
  std::vector<std::string_view> cells;
  for (const char delimiter : kCsvDelimiters) {
    SplitCsvLine(line.substr(0, kMaxCsvLineBytes), delimiter, cells);
    while (!cells.empty() && Trim(cells.back()).empty()) cells.pop_back();
    places_.clear();
    for (const std::string_view column : columns) {
      const auto names_it = [&](std::string_view cell) { return EqualIgnoringCase(Trim(cell), column); };
      const auto found = std::find_if(cells.begin(), cells.end(), names_it);
      if (found != cells.end()) places_.push_back(found - cells.begin());
    }
    delimiter_ = delimiter;
    named_cells_ = cells.size();
    if (places_.size() == columns.size()) return true;
  }
  return false;
}

Status CsvTableText::ForEachLine(const Visitor& visit, const std::function<bool(std::string_view)>& is_wanted) const {
  std::vector<std::string_view> cells;
  std::string_view rest = body_;
  for (int64_t number = header_line_ + 1; !rest.empty(); ++number) {
    const std::string_view line = TakeUntil('\n', rest);
    if (IsBlankCsvLine(line) || (is_wanted && !is_wanted(line))) continue;
    if (line.size() > kMaxCsvLineBytes) return Fail("line {} is longer than {} bytes", number, kMaxCsvLineBytes);
    if (!SplitCsvLine(line, delimiter_, cells)) return Fail("line {} is cut off inside a quoted cell", number);
    for (std::string_view& cell : cells) cell = Trim(cell);
    if (const Status visited = visit(cells); !visited) return Forward(fmt::format("line {}", number), visited);
  }
  return {};
}

}  // namespace dumpdiff
