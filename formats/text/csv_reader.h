#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/core/result.h"

namespace dumpdiff {

// What spreadsheets put between cells, and how many lines of title or notes they may have above the header.
inline constexpr std::string_view kCsvDelimiters = ",;\t|";
inline constexpr int kMaxLinesAboveCsvHeader = 20;

// Fails, saying how to save it instead, for UTF-16 and for lines that end in CR alone.
Status CheckCsvEncoding(std::string_view text);
bool IsBlankCsvLine(std::string_view line);

// Splits one line into cells, which point into it and have lost their outer quotes. A quoted cell ends at the first
// lone quote before a delimiter, so both RFC 4180 and PyPTO's CSV, which escapes nothing, are read.
// False if a quote is left open.
bool SplitCsvLine(std::string_view line, char delimiter, std::vector<std::string_view>& cells);

// The text that CsvWriter::Text was given for this cell, made printable.
std::string CsvCellText(std::string_view cell);

}  // namespace dumpdiff
