#include "pipeline/output/row_files.h"

#include "formats/io/directory.h"
#include "formats/io/zstd_frames.h"
#include "pipeline/output/columns.h"
#include "pipeline/output/history_file.h"

namespace dumpdiff {

RowFiles::RowFiles(const std::string& folder, StageClock& clock) : clock_(clock) {
  for (const std::string_view name : kRowFileNames) files_.emplace_back(JoinPath(folder, name));
  files_[kResultsFile].Write(CompressFrame(ResultHeaderLine()));
  files_[kMismatchesFile].Write(CompressFrame(kMismatchHeaderLine));
}

void RowFiles::AddDetails(std::string_view run, const Row& row, std::string& details) const {
  details += MismatchLines(run, row);
}

EncodedPage RowFiles::Encode(std::string_view run, const Page& page) const {
  const std::string lines = ResultLines(run, page.rows);
  const StageClock::Scope compressing(clock_, Stage::kCompress);
  return {CompressFrame(lines), CompressFrame(page.details)};
}

void RowFiles::Write(const EncodedPage& page) {
  Append(kResultsFile, page[0]);
  Append(kMismatchesFile, page[1]);
}

void RowFiles::AddHistory(const RunHistory& history) { Append(kHistoryFile, HistoryRecord(history)); }

void RowFiles::Close() {
  for (OutputFile& file : files_) file.Close();
}

}  // namespace dumpdiff
