// Writes a verify folder by hand: an index and the goldens that it names.
#pragma once

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "formats/core/element_codec.h"
#include "formats/pypto/data_types.h"
#include "formats/pypto/index_file.h"
#include "formats/text/csv_writer.h"
#include "tests/support/files.h"

namespace dumpdiff::testing {

inline std::vector<double> Counting(size_t count, double first = 1) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

class SavedRun {
 public:
  using Cells = std::map<std::string, std::string>;

  explicit SavedRun(const TempDir& folder, std::string run = "run")
      : folder_(folder), verify_(std::move(run) + "/verify/") {
    for (size_t column = 0; column < kIndexColumnCount; ++column) index_.Verbatim(NameAt(column));
    index_.EndRow();
  }

  // `cells` override those of a 2x2 float32 tile. No file is written for no values.
  void Add(const std::string& phase, const std::string& name, const std::string& opcode, Cells cells,
           const std::vector<double>& values) {
    ++rows_;
    cells.insert({{"NO.", std::to_string(rows_)},
                  {"PHASE_NAME", phase},
                  {"PATH_FUNC:func_magicname", "PATH0"},
                  {"LOOP_INFO", "loop_idx_0=0"},
                  {"FUNC:graphtype", "TILE_GRAPH"},
                  {":rawmagic", "1"},
                  {":magic", "2"},
                  {":opmagic", "3"},
                  {":opcode", opcode},
                  {":datatype", "FP32"},
                  {":offset", "[0,0]"},
                  {":validshape", "[2,2]"},
                  {":rawshape", "[4,4]"},
                  {"OP_IO_FLAG", "o0"},
                  {"TIMESTAMP", fmt::format("{}'", 1000 + rows_)},
                  {"FILENAME", name + ".data"}});
    for (size_t column = 0; column < kIndexColumnCount; ++column) index_.Verbatim(cells[NameAt(column)]);
    index_.EndRow();
    text_ += index_.Take();
    folder_.Write(verify_ + std::string(kIndexFileName), text_);
    const ElementType type = PyptoTypeByName(cells[":datatype"])->element.value_or(ElementType::kUint8);
    std::vector<std::byte> bytes(values.size() * BytesOf(type));
    for (size_t i = 0; i < values.size(); ++i) EncodeElement(type, values[i], &bytes[i * BytesOf(type)]);
    if (!values.empty()) folder_.Write(fmt::format("{}{}/{}.data", verify_, phase, name), AsText(bytes));
  }

 private:
  static std::string NameAt(size_t column) {
    return std::string(IndexColumnName(static_cast<IndexColumn>(column), true));
  }

  const TempDir& folder_;
  std::string verify_;
  CsvWriter index_;
  std::string text_;
  int rows_ = 0;
};

}  // namespace dumpdiff::testing
