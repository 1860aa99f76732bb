#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dumpdiff {

// Splits one line into cells, which point into it and have lost their outer quotes. A quoted cell ends at the first
// lone quote before a delimiter, so both RFC 4180 and PyPTO's CSV, which escapes nothing, are read.
// False if a quote is left open.
bool SplitCsvLine(std::string_view line, char delimiter, std::vector<std::string_view>& cells);

// The text that CsvWriter::Text was given for this cell, made printable.
std::string CsvCellText(std::string_view cell);

}  // namespace dumpdiff
