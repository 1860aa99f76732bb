#include "formats/text/csv_reader.h"

#include "formats/text/character_search.h"
#include "formats/text/csv_writer.h"
#include "formats/text/strings.h"

namespace dumpdiff {

Status CheckCsvEncoding(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) return Fail("it is UTF-16; save it as UTF-8");
  if (Trim(text.substr(0, text.find('\n'))).find('\r') != std::string_view::npos) {
    return Fail("its lines end in CR alone; save it with LF or CRLF");
  }
  return {};
}

bool IsBlankCsvLine(std::string_view line) { return line.find_first_not_of(",;|\t\r\" ") == std::string_view::npos; }

namespace {

// The quote that closes a cell whose text starts at `at`, or `end`.
const char* ClosingQuote(const char* at, const char* end, char delimiter) {
  for (; (at = FindCharacter(at, end, '"')) != end; ++at) {
    if (at + 1 == end || at[1] == delimiter) break;
    if (at[1] == '"') ++at;
  }
  return at;
}

}  // namespace

bool SplitCsvLine(std::string_view line, char delimiter, std::vector<std::string_view>& cells) {
  cells.clear();
  if (line.ends_with('\r')) line.remove_suffix(1);
  const char* end = line.data() + line.size();
  for (const char* at = line.data();; ++at) {
    const char* begin = at;
    if (at != end && *at == '"') {
      at = ClosingQuote(++begin, end, delimiter);
      if (at == end) return false;
      cells.emplace_back(begin, at++);
    } else {
      if (at != end && *at != delimiter) at = FindCharacter(at, end, delimiter);
      cells.emplace_back(begin, at);
    }
    if (at == end) return true;
  }
}

std::string CsvCellText(std::string_view cell) {
  if (cell.starts_with('\'') && LooksLikeFormula(cell.substr(1))) cell.remove_prefix(1);
  std::string text;
  for (size_t i = 0; i < cell.size(); ++i) {
    text += cell[i];
    if (cell.substr(i, 2) == "\"\"") ++i;
  }
  return text;
}

}  // namespace dumpdiff
