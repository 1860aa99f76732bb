#include "tests/support/files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "formats/io/input_file.h"
#include "formats/io/output_file.h"
#include "formats/io/zstd_frames.h"
#include "formats/text/csv_reader.h"
#include "formats/text/strings.h"
#include "tests/support/program.h"

namespace dumpdiff::testing {
namespace {

std::string Unescaped(std::string_view cell) {
  std::string text(cell);
  for (size_t at = 0; (at = text.find("\"\"", at)) != std::string::npos;) text.erase(at++, 1);
  return text;
}

Status AddCsvLine(std::string_view line, CsvTable& table) {
  std::vector<std::string_view> cells;
  if (!SplitCsvLine(WithoutBom(line), ',', cells)) return Fail("open quote in: {}", line);
  if (table.columns.empty()) {
    table.columns.assign(cells.begin(), cells.end());
    return {};
  }
  if (cells.size() != table.columns.size()) return Fail("{} cells in: {}", cells.size(), line);
  CsvRow& row = table.rows.emplace_back();
  for (size_t i = 0; i < cells.size(); ++i) row[table.columns[i]] = Unescaped(cells[i]);
  return {};
}

}  // namespace

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "dumpdiff-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) ThrowWriteError("create", path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::operator/(std::string_view name) const { return JoinPath(path_, name); }

std::string TempDir::Write(std::string_view name, std::string_view content) const {
  std::string path = *this / name;
  CreateFolder(ParentPath(path));
  WriteFile(path, content);
  return path;
}

void TempDir::Unpack(std::string_view fixture) const {
  const Finished tar = RunProgram({"tar", "--no-same-owner", "-xzf", FixturePath(fixture)}, path_);
  if (tar.status != 0) throw std::runtime_error(tar.err);
}

std::string ReadWholeFile(const std::string& path) {
  const auto file = InputFile::Open(path);
  if (!file) throw std::runtime_error(file.error().message);
  return std::string(AsText((*file)->Content()));
}

std::vector<std::string> FindFiles(const std::string& folder, const std::string& glob) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && MatchesGlob(glob, entry.path().filename())) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string SourcePath(std::string_view name) { return JoinPath(DUMPDIFF_SOURCE_DIR, name); }
std::string FixturePath(std::string_view name) { return JoinPath(SourcePath("tests/fixtures"), name); }

std::string PublicFixturePath(std::string_view name) {
  return IsFolder(DUMPDIFF_PUBLIC_FIXTURES) ? JoinPath(DUMPDIFF_PUBLIC_FIXTURES, name) : "";
}

std::vector<CsvRow> CsvTable::Where(const std::string& column, const std::string& glob) const {
  std::vector<CsvRow> found;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(found),
               [&](const CsvRow& row) { return MatchesGlob(glob, row.at(column)); });
  return found;
}

CsvRow CsvTable::Only(const std::string& column, const std::string& glob) const {
  const std::vector<CsvRow> found = Where(column, glob);
  if (found.size() != 1) throw std::runtime_error(fmt::format("{} rows have {} = {}", found.size(), column, glob));
  return found.front();
}

CsvTable ReadCsv(const std::string& path) {
  const std::string content = ReadWholeFile(path);
  CsvTable table;
  Status read;
  if (path.ends_with(".zst")) {
    read = ForEachCompressedLine(AsBytes(content), [&](std::string_view line) { return AddCsvLine(line, table); });
  } else {
    for (std::string_view rest = content; read && !rest.empty();) read = AddCsvLine(TakeUntil('\n', rest), table);
  }
  if (!read) throw std::runtime_error(path + ": " + read.error().message);
  return table;
}

}  // namespace dumpdiff::testing
