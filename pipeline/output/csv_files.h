#pragma once

#include <array>
#include <string>

#include "formats/io/output_file.h"
#include "pipeline/model/row_sink.h"
#include "pipeline/model/stage_clock.h"

namespace dumpdiff {

// results.csv.zst and mismatches.csv.zst. Each page is a zstd frame of its own, so no frame spans two runs, and a sweep
// resumes and merges by copying bytes.
class CsvFiles : public RowSink {
 public:
  // Writes their headers.
  CsvFiles(const std::string& folder, StageClock& clock);

  void AddDetails(std::string_view run, const Row& row, std::string& details) const override;
  EncodedPage Encode(std::string_view run, const Page& page) const override;
  void Write(const EncodedPage& page) override { Append(page[0], page[1]); }
  virtual void Close();

 protected:
  virtual void Append(std::string_view results, std::string_view mismatches);
  std::array<uint64_t, 2> Sizes() const { return {results_.BytesWritten(), mismatches_.BytesWritten()}; }

 private:
  StageClock& clock_;
  OutputFile results_;
  OutputFile mismatches_;
};

}  // namespace dumpdiff
