#include "pipeline/engine/run_summary.h"

namespace dumpdiff {
namespace {

void KeepIfAmongFirst(const Row& row, std::vector<RowBrief>& first) {
  constexpr size_t kKept = 5;
  if (first.size() < kKept) first.push_back({row.device, row.name, std::string(NameOf(row.verdict)), row.reason});
}

}  // namespace

void Counts::Add(const Counts& other) {
  for (const auto count : {&Counts::pass, &Counts::fail, &Counts::skip, &Counts::error, &Counts::missing,
                           &Counts::suspect, &Counts::waived, &Counts::uncovered}) {
    this->*count += other.*count;
  }
}

double Counts::Coverage() const {
  return Compared() == 0 ? 0
                         : static_cast<double>(Compared()) / static_cast<double>(Compared() + skip + error + missing);
}

void RunSummary::Tally(const Row& row) {
  if (row.informational) return;
  counts.suspect += row.IsSuspect() ? 1 : 0;
  counts.uncovered += row.uncovered.value_or(0) > 0 ? 1 : 0;
  switch (row.verdict) {
    case Verdict::kPass:
      ++counts.pass;
      break;
    case Verdict::kFail:
      ++counts.fail;
      counts.waived += row.waived.empty() ? 0 : 1;
      if (row.waived.empty()) KeepIfAmongFirst(row, first_failures);
      break;
    case Verdict::kSkip:
      ++counts.skip;
      ++skips[row.reason.substr(0, row.reason.find(':'))];
      break;
    case Verdict::kError:
      ++counts.error;
      KeepIfAmongFirst(row, first_errors);
      break;
  }
}

Counts TotalCounts(const std::vector<RunSummary>& runs) {
  Counts total;
  for (const RunSummary& run : runs) total.Add(run.counts);
  return total;
}

std::map<std::string, int64_t> TotalSkips(const std::vector<RunSummary>& runs) {
  std::map<std::string, int64_t> total;
  for (const RunSummary& run : runs) {
    for (const auto& [reason, count] : run.skips) total[reason] += count;
  }
  return total;
}

uint64_t TotalBytesRead(const std::vector<RunSummary>& runs) {
  uint64_t total = 0;
  for (const RunSummary& run : runs) total += run.bytes_read;
  return total;
}

}  // namespace dumpdiff
