#include "pipeline/engine/run_summary.h"

#include <algorithm>
#include <set>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr std::array<size_t, 4> kMostPageLines = {5000, 5000, 2000, 1000};
constexpr size_t kMostGroups = 1000;

RowBrief BriefOf(const Row& row) { return {Printable(row.name), Printable(row.reason)}; }

void KeepIfAmongFirst(RowBrief brief, std::vector<RowBrief>& first) {
  constexpr size_t kKept = 5;
  if (first.size() < kKept) first.push_back(std::move(brief));
}

size_t PageRankOf(const Row& row) {
  if (row.informational) return 3;
  const bool is_news = row.change == Change::kNewFailure || row.change == Change::kDrifted;
  if (row.verdict == Verdict::kError || (row.role == Role::kNone ? is_news : row.role != Role::kInherited)) return 0;
  if (row.IsWrong()) return 1;
  return row.verdict == Verdict::kSkip || row.change != Change::kNone ? 2 : 3;
}

std::string PageLineOf(const Row& row) {
  constexpr size_t kLongestCell = 400;
  std::string line;
  const auto add = [&](std::string_view cell) {
    if (!cell.empty()) line += Printable(cell.substr(0, kLongestCell)) + (cell.size() > kLongestCell ? "..." : "");
    line += '\t';
  };
  const bool measured = row.compared && row.figures && row.figures->FinitePairs() > 0;
  add(row.device ? std::to_string(*row.device) : "");
  add(row.name);
  add(row.IsSuspect() ? "suspect" : NameOf(row.verdict));
  add(row.informational ? "informational" : row.waived.empty() ? "" : "waived: " + row.waived);
  add(NameOf(row.change));
  add(NameOf(row.role));
  add(row.cause);
  add(row.dtype);
  add(row.shape ? ShapeText(*row.shape) : "");
  add(measured ? fmt::format("{:.3g}", static_cast<double>(row.figures->max_abs)) : "");
  add(row.diagnosis.detail);
  add(row.reason);
  return line;
}

std::string GroupTitleOf(const Row& row) {
  if (row.kind == RowKind::kMerged) return "merged tensors";
  if (row.kernel) return "kernel " + std::to_string(row.kernel->func_hash);
  return row.kind == RowKind::kTile ? "unreadable dumps" : Printable(row.name);
}

int GravityOf(const Counts& counts) {
  if (counts.error > 0) return 4;
  if (counts.fail > 0) return counts.fail > counts.waived ? 3 : 2;
  return counts.skip > 0 ? 1 : 0;
}

void AddToGroup(const Row& row, std::map<std::string, RowGroup>& groups) {
  std::string title = GroupTitleOf(row);
  if (groups.size() >= kMostGroups && !row.kernel && !groups.contains(title)) title = "further tensors";
  RowGroup& group = groups[title];
  const int before = GravityOf(group.counts);
  group.counts.Add(row);
  if (GravityOf(group.counts) > before) group.example = BriefOf(row);
  if (row.kind == RowKind::kTile && row.kernel && group.opcode.empty()) group.opcode = Printable(row.kernel->opcode);
  if (!row.cause.empty() && std::find(group.causes.begin(), group.causes.end(), row.cause) == group.causes.end()) {
    group.causes.push_back(row.cause);
  }
}

}  // namespace

void Counts::Add(const Counts& other) {
  for (const auto count :
       {&Counts::pass, &Counts::fail, &Counts::skip, &Counts::error, &Counts::missing, &Counts::suspect,
        &Counts::waived, &Counts::uncovered, &Counts::newly_failing, &Counts::exempt}) {
    this->*count += other.*count;
  }
}

double Counts::Coverage() const {
  const int64_t all = Compared() + skip - exempt + error + missing;
  return Compared() == 0 ? 0 : static_cast<double>(Compared()) / static_cast<double>(all);
}

void Counts::Add(const Row& row) {
  const std::array<int64_t*, 4> by_verdict = {&pass, &fail, &skip, &error};
  ++*by_verdict[static_cast<size_t>(row.verdict)];
  exempt += row.exempt ? 1 : 0;
  suspect += row.IsSuspect() ? 1 : 0;
  waived += row.verdict == Verdict::kFail && !row.waived.empty() ? 1 : 0;
  uncovered += row.uncovered.value_or(0) > 0 ? 1 : 0;
}

void RunSummary::Tally(const Row& row) {
  const size_t rank = PageRankOf(row);
  if (page_lines[rank].size() < kMostPageLines[rank]) page_lines[rank].push_back(PageLineOf(row));
  ++rows;
  if (row.informational) return;
  counts.Add(row);
  AddToGroup(row, groups);
  if (row.verdict == Verdict::kSkip) ++skips[Printable(row.reason.substr(0, row.reason.find(':')))];
  if (row.verdict == Verdict::kError) KeepIfAmongFirst(BriefOf(row), first_errors);
  if (row.verdict == Verdict::kFail && row.waived.empty() && row.cause.empty()) {
    KeepIfAmongFirst(BriefOf(row), first_failures);
  }
  if (row.change == Change::kNewFailure && row.cause.empty()) {
    KeepIfAmongFirst({Printable(row.name), "newly fails: " + Printable(row.reason)}, first_changes);
  } else if (row.change == Change::kDrifted && row.figures) {
    KeepIfAmongFirst(
        {Printable(row.name), fmt::format("drifted: the mean error grew to {:.3g}", row.figures->Mae().value_or(0))},
        first_changes);
  }
}

std::vector<Cause> JoinedCauses(const std::vector<RunSummary>& runs) {
  std::vector<Cause> joined;
  std::map<std::pair<std::string, std::set<std::string>>, size_t> numbers;
  for (const RunSummary& run : runs) {
    for (const Cause& cause : run.causes) {
      const auto [entry, added] =
          numbers.try_emplace({cause.id, {cause.source.begin(), cause.source.end()}}, joined.size());
      if (added) joined.push_back(cause);
      for (const auto count :
           {&Cause::origins, &Cause::inherited, &Cause::failing, &Cause::waived, &Cause::new_failures, &Cause::runs}) {
        if (!added) joined[entry->second].*count += cause.*count;
      }
    }
  }
  return joined;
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
