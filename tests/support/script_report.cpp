#include "tests/support/script_report.h"

#include <cmath>
#include <map>

#include "formats/io/directory.h"
#include "formats/text/strings.h"
#include "tests/support/files.h"

namespace dumpdiff::testing {
namespace {

bool CellsAgree(const std::string& column, const CsvRow& recorded, const std::string& actual) {
  if (column == "NO." || recorded.at(column) == actual) return true;
  const std::optional<double> want = ParseDouble(recorded.at(column));
  const std::optional<double> got = ParseDouble(actual);
  if (!want || !got) return false;
  const bool is_mean = MatchesGlob("AB>m[ar]e*", column) || column.ends_with("avg");
  const double scale =
      column.ends_with(">avg") ? std::stod(recorded.at(column.substr(0, 2) + "aavg")) : std::abs(*want);
  return std::abs(*want - *got) <= (is_mean ? 1e-6 : 1e-15) * scale;
}

}  // namespace

std::vector<std::string> ReportDifferences(const std::string& recorded_path, const std::string& actual_path) {
  const CsvTable recorded = ReadCsv(recorded_path);
  const CsvTable actual = ReadCsv(actual_path);
  if (recorded.columns != actual.columns) return {"the columns differ"};
  if (recorded.rows.size() != actual.rows.size()) return {fmt::format("{} rows", actual.rows.size())};
  std::map<std::string, CsvRow> by_file;
  for (const CsvRow& row : actual.rows) by_file[row.at("B>FILENAME")] = row;
  std::vector<std::string> differences;
  for (const CsvRow& row : recorded.rows) {
    const std::string& file = row.at("B>FILENAME");
    for (const auto& [column, cell] : row) {
      const std::string& got = by_file[file][column];
      if (!CellsAgree(column, row, got))
        differences.push_back(fmt::format("{}: {} is {}, not {}", file, column, got, cell));
    }
  }
  return differences;
}

std::vector<std::string> FolderDifferences(const std::string& recorded, const std::string& actual) {
  std::map<std::string, std::vector<std::string>> contents;
  for (const std::string& folder : {recorded, actual}) {
    for (const std::string& path : FindFiles(folder, "*")) contents[BaseName(path)].push_back(ReadWholeFile(path));
  }
  std::vector<std::string> differences;
  for (const auto& [name, both] : contents) {
    if (both.size() != 2 || both[0] != both[1]) differences.push_back(name);
  }
  return differences;
}

}  // namespace dumpdiff::testing
