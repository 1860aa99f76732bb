#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dumpdiff::testing {

// A new folder that is removed with all its content.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::string& Path() const { return path_; }
  std::string operator/(std::string_view name) const;
  // Writes a file, and the folders above it, and returns its path.
  std::string Write(std::string_view name, std::string_view content) const;
  // Unpacks an archive of tests/fixtures here.
  void Unpack(std::string_view fixture) const;

 private:
  std::string path_;
};

// Throws if the file cannot be read.
std::string ReadWholeFile(const std::string& path);

// The files at any depth whose name matches the glob, sorted.
std::vector<std::string> FindFiles(const std::string& folder, const std::string& glob);

// A path in the checkout, and one in tests/fixtures.
std::string SourcePath(std::string_view name);
std::string FixturePath(std::string_view name);
// A path among other projects' test files; empty if the build was not told where they are.
std::string PublicFixturePath(std::string_view name);

using CsvRow = std::map<std::string, std::string>;

struct CsvTable {
  std::vector<std::string> columns;
  std::vector<CsvRow> rows;

  std::vector<CsvRow> Where(const std::string& column, const std::string& glob) const;
  // Throws unless exactly one row matches.
  CsvRow Only(const std::string& column, const std::string& glob) const;
};

// Plain or, for a name that ends in .zst, compressed. Cells are as a spreadsheet would hold them.
CsvTable ReadCsv(const std::string& path);

}  // namespace dumpdiff::testing
