#include "pipeline/output/csv_files.h"

#include "formats/io/directory.h"
#include "formats/io/zstd_frames.h"
#include "pipeline/output/columns.h"
#include "pipeline/output/result_folder.h"

namespace dumpdiff {

CsvFiles::CsvFiles(const std::string& folder, StageClock& clock)
    : clock_(clock), results_(JoinPath(folder, kResultsFileName)), mismatches_(JoinPath(folder, kMismatchesFileName)) {
  results_.Write(CompressFrame(ResultHeaderLine()));
  mismatches_.Write(CompressFrame(kMismatchHeaderLine));
}

void CsvFiles::AddDetails(std::string_view run, const Row& row, std::string& details) const {
  details += MismatchLines(run, row);
}

EncodedPage CsvFiles::Encode(std::string_view run, const Page& page) const {
  const std::string lines = ResultLines(run, page.rows);
  const StageClock::Scope compressing(clock_, Stage::kCompress);
  return {CompressFrame(lines), CompressFrame(page.details)};
}

void CsvFiles::Append(std::string_view results, std::string_view mismatches) {
  results_.Write(results);
  mismatches_.Write(mismatches);
}

void CsvFiles::Close() {
  results_.Close();
  mismatches_.Close();
}

}  // namespace dumpdiff
