#include "formats/pypto/index_file.h"

#include <algorithm>

#include "formats/text/csv_reader.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr size_t kIndexSectionBytes = size_t{256} << 10;
constexpr size_t kProblemsDescribed = 5;

// clang-format off
constexpr std::array<std::string_view, kIndexColumnCount> kAugustColumnNames = {
    "NO.", "PHASE_NAME", "PATH_FUNC:func_magicname", "PATH_FUNC:funcmagic", "PATH_FUNC:hash", "LOOP_INFO",
    "ROOT_FUNC:functype", "ROOT_FUNC:graphtype", "ROOT_FUNC:funcmagic", "ROOT_FUNC:hash",
    "FUNC:functype", "FUNC:graphtype", "FUNC:funcmagic", "FUNC:hash",
    ":rawmagic", ":rawshape", ":datatype", ":format", ":symbol", ":magic", ":offset", ":shape", ":validshape",
    "EVAL:dynvalidshape", "ROOT_CALL:opmagic", "ROOT_CALL:rawmagic", ":opmagic", ":opcode",
    "OP_ATTR_SYM_OFFSET", "OP_ATTR_ATOMIC", "OP_IO_FLAG", "TIMESTAMP", "FILENAME",
    "INPUT:FILENAMES", "INPUT:validshape", "INPUT:rawmagic"};
// clang-format on

std::string_view WithoutApostrophes(std::string_view text) {
  if (text.ends_with('\'')) text.remove_suffix(1);
  if (text.starts_with('\'')) text.remove_prefix(1);
  return text;
}

tl::unexpected<Error> BadCell(IndexColumn column, std::string_view cell, std::string_view problem) {
  return Fail("{} is '{}', {}", IndexColumnName(column, true), cell.substr(0, 60), problem);
}

Result<Shape> ListInCell(IndexColumn column, std::string_view text) {
  std::optional<Shape> list = ParseList(text);
  if (!list) return BadCell(column, text, "not a list of integers");
  return std::move(*list);
}

}  // namespace

std::string_view IndexColumnName(IndexColumn column, bool august) {
  if (!august && column == IndexColumn::kInputFileNames) return "INPUT_FILENAMES";
  if (!august && column == IndexColumn::kInputValidShapes) return ":inputValidShape";
  if (!august && column == IndexColumn::kInputRawMagics) return ":inputRawMagic";
  return kAugustColumnNames[static_cast<size_t>(column)];
}

Result<int64_t> IndexRow::Integer(IndexColumn column) const {
  const std::string_view text = WithoutApostrophes((*this)[column]);
  if (const std::optional<int64_t> value = ParseInteger(text)) return *value;
  const size_t point = text.find_first_of(".,");
  if (point != std::string_view::npos && text.find_first_not_of('0', point + 1) == std::string_view::npos) {
    if (text.size() == point + 4) return BadCell(column, text, "which may or may not have a thousands separator");
    if (const std::optional<int64_t> value = ParseInteger(text.substr(0, point))) return *value;
  }
  const bool scientific = point != std::string_view::npos && text.find_first_of("eE", point) != std::string_view::npos;
  return BadCell(column, text, scientific ? "which has lost digits, as in a spreadsheet" : "not an integer");
}

std::optional<uint64_t> IndexRow::Hash(IndexColumn column) const {
  return ParseUnsigned(WithoutApostrophes((*this)[column]));
}

Result<Shape> IndexRow::List(IndexColumn column) const { return ListInCell(column, (*this)[column]); }

bool IndexRow::IsTrue(IndexColumn column) const {
  const std::string_view cell = (*this)[column];
  return cell == "1" || EqualIgnoringCase(cell, "true");
}

std::string_view IndexRow::FirstItem(IndexColumn column) const {
  std::string_view items = (*this)[column];
  items = TakeUntil(';', items);
  return TakeUntil(',', items);
}

Result<Shape> IndexRow::FirstList(IndexColumn column) const {
  const std::string_view cell = (*this)[column];
  return ListInCell(column, cell.substr(0, std::min(cell.find(']'), cell.size()) + 1));
}

Result<IndexFile> IndexFile::Open(const std::string& path, const std::vector<IndexColumn>& required) {
  Result<std::shared_ptr<const InputFile>> file = InputFile::Open(path);
  if (!file) return Forward(file);
  IndexFile index;
  index.path_ = path;
  index.file_ = std::move(*file);
  index.text_ = AsText(index.file_->Content());
  if (Status read = index.ReadHeader(required); !read) return Forward(path, read);
  // A section starts with the first line that starts in it, which is found when the section is read.
  while (index.section_starts_.back() < index.text_.size()) {
    index.section_starts_.push_back(std::min(index.section_starts_.back() + kIndexSectionBytes, index.text_.size()));
  }
  return index;
}

bool IndexFile::TakeAsHeader(std::string_view line) {
  std::vector<std::string_view> cells;
  for (const char delimiter : kCsvDelimiters) {
    SplitCsvLine(line.substr(0, kMaxIndexLineBytes), delimiter, cells);
    cell_of_column_ = {};
    size_t known = 0;
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      for (size_t column = 0; column < kIndexColumnCount; ++column) {
        const auto is_named = [&](bool august) {
          return EqualIgnoringCase(Trim(cells[cell]), IndexColumnName(static_cast<IndexColumn>(column), august));
        };
        if (cell_of_column_[column] || (!is_named(true) && !is_named(false))) continue;
        cell_of_column_[column] = cell;
        least_cells_ = cell + 1;
        ++known;
      }
    }
    delimiter_ = delimiter;
    if (known >= 3) return true;
  }
  return false;
}

Status IndexFile::ReadHeader(const std::vector<IndexColumn>& required) {
  if (Status readable = CheckCsvEncoding(text_); !readable) return readable;
  std::string_view rest = WithoutBom(text_);
  for (int line = 0; !TakeAsHeader(TakeUntil('\n', rest)); ++line) {
    if (line == kMaxLinesAboveCsvHeader) return Fail("no header line with the columns NO., PHASE_NAME and FILENAME");
  }
  section_starts_ = {text_.size() - rest.size()};
  for (const IndexColumn column : required) {
    if (cell_of_column_[static_cast<size_t>(column)]) continue;
    const std::string_view name = IndexColumnName(column, true);
    const std::string_view june_name = IndexColumnName(column, false);
    return name == june_name ? Fail("the column {} is missing", name)
                             : Fail("the column {} (or {}) is missing", name, june_name);
  }
  return {};
}

Status IndexFile::ParseRow(std::string_view line, std::vector<std::string_view>& cells, IndexRow& row) const {
  if (line.size() > kMaxIndexLineBytes) return Fail("the line is longer than {} bytes", kMaxIndexLineBytes);
  if (!SplitCsvLine(line, delimiter_, cells)) return Fail("the line is cut off inside a quoted cell");
  if (cells.size() < least_cells_) return Fail("the line is cut off after {} of {} cells", cells.size(), least_cells_);
  for (size_t column = 0; column < kIndexColumnCount; ++column) {
    if (cell_of_column_[column]) row.cells_[column] = cells[*cell_of_column_[column]];
  }
  row.position_ = line.data() - text_.data();
  return {};
}

std::vector<IndexProblem> IndexFile::ReadSection(size_t section,
                                                 const std::function<Status(const IndexRow&)>& visit) const {
  const size_t begin = section_starts_[section];
  const size_t end = section_starts_[section + 1];
  const Bytes window = AsBytes(text_.substr(begin, end - begin));
  file_->WillRead(window);
  const size_t line_feed = text_.substr(0, end).find('\n', begin - 1);
  std::string_view rest = text_.substr(line_feed == std::string_view::npos ? end : line_feed + 1);
  std::vector<IndexProblem> problems;
  std::vector<std::string_view> cells;
  IndexRow row;
  for (size_t position = 0; (position = text_.size() - rest.size()) < end;) {
    const std::string_view line = TakeUntil('\n', rest);
    if (IsBlankCsvLine(line)) continue;
    Status status = ParseRow(line, cells, row);
    if (status) status = visit(row);
    if (!status) problems.push_back({position, std::move(status.error().message)});
  }
  file_->DoneReading(window);
  return problems;
}

Result<IndexRow> IndexFile::RowAt(size_t position) const {
  std::string_view rest = text_.substr(position);
  std::vector<std::string_view> cells;
  IndexRow row;
  if (Status parsed = ParseRow(TakeUntil('\n', rest), cells, row); !parsed) return Forward(path_, parsed);
  return row;
}

std::vector<std::string> IndexFile::Describe(const std::vector<IndexProblem>& problems) const {
  std::vector<std::string> warnings;
  for (size_t i = 0; i < std::min(problems.size(), kProblemsDescribed); ++i) {
    const auto line = std::count(text_.begin(), text_.begin() + problems[i].position, '\n') + 1;
    warnings.push_back(fmt::format("{}: line {} is left out: {}", path_, line, problems[i].message));
  }
  if (problems.size() > kProblemsDescribed) {
    warnings.push_back(fmt::format("{}: {} more lines are left out", path_, problems.size() - kProblemsDescribed));
  }
  return warnings;
}

}  // namespace dumpdiff
