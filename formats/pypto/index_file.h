// verify_graph_data_metainfo.csv: one row for each output of each operation that PyPTO's interpreter executed.
// It is read as PyPTO writes it and as a spreadsheet saves it again.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/io/input_file.h"
#include "formats/text/strings.h"

namespace dumpdiff {

inline constexpr std::string_view kIndexFileName = "verify_graph_data_metainfo.csv";
inline constexpr std::string_view kTensorGraphPhase = "tensor_graph";
inline constexpr size_t kMaxIndexLineBytes = size_t{1} << 20;

// In the order in which PyPTO writes them.
enum class IndexColumn {
  kNumber,
  kPhase,
  kPathName,
  kPathMagic,
  kPathHash,
  kLoopInfo,
  kRootType,
  kRootGraphType,
  kRootMagic,
  kRootHash,
  kFuncType,
  kFuncGraphType,
  kFuncMagic,
  kFuncHash,
  kRawMagic,
  kRawShape,
  kDataType,
  kFormat,
  kSymbol,
  kMagic,
  kOffset,
  kShape,
  kValidShape,
  kDynamicValidShape,
  kCallop,
  kCallRawMagic,
  kOpMagic,
  kOpcode,
  kCopyOffset,
  kAtomic,
  kIoFlag,
  kTimeStamp,
  kFileName,
  kInputFileNames,
  kInputValidShapes,
  kInputRawMagics,
};
inline constexpr size_t kIndexColumnCount = 36;

// The last three columns were renamed between June's form and August's.
std::string_view IndexColumnName(IndexColumn column, bool august);

// One row. Its text belongs to the IndexFile.
class IndexRow {
 public:
  // Empty where the file has no such column.
  std::string_view operator[](IndexColumn column) const { return Trim(cells_[static_cast<size_t>(column)]); }
  // Also "10004.0" and "10004'". Fails, naming the column, on anything else and where digits were lost.
  Result<int64_t> Integer(IndexColumn column) const;
  std::optional<uint64_t> Hash(IndexColumn column) const;
  Result<Shape> List(IndexColumn column) const;
  bool IsTrue(IndexColumn column) const;
  // The three input columns have an item per input.
  std::string_view FirstItem(IndexColumn column) const;
  Result<Shape> FirstList(IndexColumn column) const;

  // Where its line starts in the file.
  size_t Position() const { return position_; }

 private:
  friend class IndexFile;
  std::array<std::string_view, kIndexColumnCount> cells_;
  size_t position_ = 0;
};

struct IndexProblem {
  size_t position;
  std::string message;
};

class IndexFile {
 public:
  // Fails if the file lacks one of the `required` columns.
  static Result<IndexFile> Open(const std::string& path, const std::vector<IndexColumn>& required);

  // Sections are runs of whole lines, and can be read in parallel.
  size_t SectionCount() const { return section_starts_.size() - 1; }
  // Returns the lines that are malformed or that `visit` refuses.
  std::vector<IndexProblem> ReadSection(size_t section, const std::function<Status(const IndexRow&)>& visit) const;
  Result<IndexRow> RowAt(size_t position) const;
  // The file's own text: all down to the header line, and the line at `position`, with their line ends.
  std::string_view HeaderText() const { return text_.substr(0, section_starts_.front()); }
  std::string_view LineAt(size_t position) const {
    return text_.substr(position, std::min(text_.find('\n', position), text_.size() - 1) + 1 - position);
  }

  // Warnings that name the file and the line, for the first few problems.
  std::vector<std::string> Describe(const std::vector<IndexProblem>& problems) const;
  // Gives back the pages that faults near the ends of sections mapped again.
  void DoneReading() const { file_->DoneReading(file_->Content()); }
  Status CheckIntact() const { return file_->CheckIntact(); }

 private:
  Status ReadHeader(const std::vector<IndexColumn>& required);
  bool TakeAsHeader(std::string_view line);
  Status ParseRow(std::string_view line, std::vector<std::string_view>& cells, IndexRow& row) const;

  std::string path_;
  std::shared_ptr<const InputFile> file_;
  std::string_view text_;
  char delimiter_ = ',';
  std::array<std::optional<size_t>, kIndexColumnCount> cell_of_column_;
  size_t least_cells_ = 0;
  std::vector<size_t> section_starts_;
};

}  // namespace dumpdiff
