#include "pipeline/model/run_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

void AddToCause(const Cause& other, Cause& sum) {
  for (const auto count : {&Cause::origins, &Cause::inherited, &Cause::failing, &Cause::waived, &Cause::new_failures,
                           &Cause::new_origins, &Cause::worse, &Cause::flaky, &Cause::runs}) {
    sum.*count += other.*count;
  }
  sum.failing_share = std::max(sum.failing_share, other.failing_share);
  sum.nights.Add(other.nights);
  if (sum.owner.empty()) sum.owner = other.owner;
}

}  // namespace

void Counts::Add(const Counts& other) {
  for (const auto count :
       {&Counts::pass, &Counts::fail, &Counts::skip, &Counts::error, &Counts::missing, &Counts::suspect,
        &Counts::waived, &Counts::uncovered, &Counts::newly_failing, &Counts::exempt, &Counts::weak}) {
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
  weak += row.weak ? 1 : 0;
  suspect += row.IsSuspect() ? 1 : 0;
  waived += row.verdict == Verdict::kFail && !row.waived.empty() ? 1 : 0;
  uncovered += row.uncovered.value_or(0) > 0 ? 1 : 0;
}

RowBrief RowBrief::Of(const Row& row) { return {Printable(row.name), Printable(row.reason)}; }

void RowBrief::KeepAmongFirst(std::vector<RowBrief>& first) const {
  constexpr size_t kKept = 5;
  if (first.size() < kKept) first.push_back(*this);
}

void Tally::Add(const Row& row) {
  if (row.informational) return;
  counts.Add(row);
  counts.newly_failing += row.newly_failing ? 1 : 0;
  if (row.verdict == Verdict::kSkip) ++skips[std::string(NameOf(row.obstacle))];
  if (row.verdict == Verdict::kError) RowBrief::Of(row).KeepAmongFirst(first_errors);
}

std::map<std::string, int64_t> StepFindings::OpcodeChanges(int64_t sign) const {
  std::map<std::string, int64_t> changes;
  for (const auto& [opcode, count] : opcodes) {
    if (const int64_t change = sign * (count.after - count.before); change > 0) changes[opcode] = change;
  }
  return changes;
}

std::vector<Cause> JoinedCauses(const std::vector<RunSummary>& runs) {
  std::vector<std::vector<std::pair<uint32_t, const Cause*>>> groups;
  {
    std::map<std::pair<std::string_view, std::set<std::string_view>>, size_t> numbers;
    for (uint32_t run = 0; run < runs.size(); ++run) {
      for (const Cause& cause : runs[run].causes) {
        const auto [entry, added] =
            numbers.try_emplace({cause.id, {cause.source.begin(), cause.source.end()}}, groups.size());
        (added ? groups.emplace_back() : groups[entry->second]).emplace_back(run, &cause);
      }
    }
  }
  std::vector<Cause> joined;
  joined.reserve(groups.size());
  for (const auto& group : groups) {
    const auto news = std::ranges::find_if(group, [](const auto& each) { return each.second->IsNews(); });
    const Cause* example = (news == group.end() ? group.front() : *news).second;
    Cause& sum = joined.emplace_back(*example);
    for (const auto& [run, cause] : group) {
      if (cause != example) AddToCause(*cause, sum);
      if (cause->IsNews()) sum.new_in.push_back(Printable(runs[run].identity));
      sum.in_runs.push_back(run);
    }
    for (std::string& trait : sum.traits) {
      const auto has_it = [&](const auto& each) { return std::ranges::count(each.second->traits, trait) > 0; };
      if (!std::ranges::all_of(group, has_it)) trait = fmt::format("in {}: {}", sum.run, trait);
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
