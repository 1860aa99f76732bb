#pragma once

#include <array>
#include <string>
#include <utility>

#include "formats/io/output_file.h"
#include "pipeline/model/row_sink.h"
#include "pipeline/model/stage_clock.h"
#include "pipeline/output/result_folder.h"

namespace dumpdiff {

enum RowFile : uint8_t { kResultsFile, kMismatchesFile, kHistoryFile };
inline constexpr std::array kRowFileNames = {kResultsFileName, kMismatchesFileName, kHistoryFileName};

// The files that have a part for each run: the two tables and the history. Each page of a table is a zstd frame of its
// own, so no frame spans two runs, and a sweep resumes and merges by copying bytes.
class RowFiles : public RowSink {
 public:
  // Writes the tables' headers.
  RowFiles(const std::string& folder, StageClock& clock);

  void AddDetails(std::string_view run, const Row& row, std::string& details) const override;
  EncodedPage Encode(std::string_view run, const Page& page) const override;
  void Write(const EncodedPage& page) override;
  void EndRun(RunSummary& run) override { AddHistory(std::exchange(run.history, {})); }
  void AddHistory(const RunHistory& history);
  virtual void Close();

 protected:
  virtual void Append(size_t file, std::string_view bytes) { files_[file].Write(bytes); }
  uint64_t SizeOf(size_t file) const { return files_[file].BytesWritten(); }

 private:
  StageClock& clock_;
  std::vector<OutputFile> files_;
};

}  // namespace dumpdiff
