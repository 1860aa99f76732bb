#pragma once

#include <array>
#include <atomic>
#include <set>
#include <string>

#include "pipeline/model/row_sink.h"

namespace dumpdiff {

// Keeps what the reports show of the rows. As each run ends it drops what the page has no room for, so that neither the
// page nor a sweep's memory grows with the number of rows.
class ReportDigest : public RowSink {
 public:
  explicit ReportDigest(size_t runs) : runs_(runs) {}

  void Note(const Row& row, Digest& digest) const override;
  void Shorten(RunSummary& run) override;

 private:
  void CutLines(RunSummary& run);
  void CutPictures(RunSummary& run);

  size_t runs_;
  // In bytes of the page.
  std::array<std::atomic<size_t>, 4> for_lines_ = {1200000, 900000, 400000, 300000};
  size_t for_leading_lines_ = 900000;
  size_t for_causes_ = 2000000;
  size_t for_pictures_ = 1500000;
  size_t for_timelines_ = 900000;
  std::set<std::string> pictured_;  // causes
  std::set<std::string> led_;       // groups of lines
};

// The bytes that the text takes in the page at most.
size_t PageBytesOf(std::string_view text);

}  // namespace dumpdiff
