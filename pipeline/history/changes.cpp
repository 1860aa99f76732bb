#include "pipeline/history/changes.h"

#include <algorithm>
#include <set>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr double kMarkedTimeRatio = 1.25;

// Rounding every element the other way adds less than one step of the type at the tensor's mean size. Sums of float32
// taken in another order add a few steps.
bool HasDrifted(const Row& row, const BaselineRow& before) {
  constexpr double kLeastStep = 0x1p-20;
  if (row.IsSuspect() && !before.suspect) return true;
  if (!row.figures || row.figures->Mae().value_or(0) <= 2 * before.mae) return false;
  const std::optional<ElementType> type = ParseElementType(row.dtype);
  const double step = type && IsFloat(*type) ? std::max(EpsilonOf(*type), kLeastStep) : 0;
  return *row.figures->Mae() > 2 * before.mae + step * row.figures->golden.AbsMean().value_or(0);
}

Change ChangeOf(const Row& row, const BaselineRow* before) {
  const bool failed = before != nullptr && before->verdict == Verdict::kFail;
  if (row.verdict == Verdict::kFail) return failed ? Change::kStillFailing : Change::kNewFailure;
  if (before == nullptr) return Change::kAdded;
  if (row.verdict != Verdict::kPass) return Change::kNone;
  if (failed) return Change::kFixed;
  return before->verdict == Verdict::kPass && HasDrifted(row, *before) ? Change::kDrifted : Change::kNone;
}

}  // namespace

const BaselineRun* Baseline::Find(const std::string& identity) const {
  const auto found = runs.find(Printable(identity));
  return found == runs.end() ? nullptr : &found->second;
}

Changes VanishedRuns(const Baseline& baseline, const std::vector<std::string>& identities) {
  std::set<const BaselineRun*> present;
  for (const std::string& identity : identities) present.insert(baseline.Find(identity));
  Changes changes;
  for (const auto& [identity, run] : baseline.runs) {
    if (!present.contains(&run)) changes.Add(ChangeTracker(&baseline, identity, "").Finish(true));
  }
  return changes;
}

ChangeTracker::ChangeTracker(const Baseline* baseline, const std::string& identity, std::string date)
    : baseline_(baseline), run_(baseline != nullptr ? baseline->Find(identity) : nullptr), date_(std::move(date)) {}

RowChange ChangeTracker::Classify(const Row& row) {
  const BaselineRow* before = nullptr;
  if (run_ != nullptr) {
    const auto found = run_->rows.find(Printable(row.key));
    if (found != run_->rows.end()) before = seen_.emplace_back(&found->second);
  }
  if (row.informational) return {};
  RowChange news{.newly_failing = row.verdict == Verdict::kFail && row.waived.empty()};
  if (baseline_ == nullptr) return news;
  news.change = ChangeOf(row, before);
  const std::array<int64_t*, 6> counts = {nullptr,         &changes_.new_failure, &changes_.still_failing,
                                          &changes_.fixed, &changes_.drifted,     &changes_.added};
  if (news.change != Change::kNone) ++*counts[static_cast<size_t>(news.change)];
  if (news.change == Change::kNewFailure) news.failing_since = date_;
  if (before == nullptr) return news;
  if (news.change == Change::kStillFailing) {
    news.failing_since = baseline_->dates[before->since];
    news.newly_failing &= before->waived;
    changes_.NoteFailingSince(news.failing_since);
  }
  const auto is_compared = [](Verdict verdict) { return verdict == Verdict::kPass || verdict == Verdict::kFail; };
  changes_.no_longer_compared += is_compared(before->verdict) && !is_compared(row.verdict) ? 1 : 0;
  NoteTime(row, *before);
  return news;
}

void ChangeTracker::NoteTime(const Row& row, const BaselineRow& before) {
  if (!row.task || !row.task->execution || !row.kernel || before.ticks <= 0 || row.task->operand != "output0") return;
  KernelTimes& times = times_[row.kernel->func_hash];
  if (times.opcode.empty()) times.opcode = Printable(row.kernel->opcode);
  times.ratios.push_back(static_cast<float>(row.task->execution->Length()) / static_cast<float>(before.ticks));
}

Changes ChangeTracker::Finish(bool all_rows_seen) {
  for (auto& [func_hash, times] : times_) {
    const auto median = times.ratios.begin() + std::ssize(times.ratios) / 2;
    std::nth_element(times.ratios.begin(), median, times.ratios.end());
    if (*median <= 0 || std::max<double>(*median, 1.0 / *median) < kMarkedTimeRatio) continue;
    changes_.kernel_times.push_back({std::to_string(func_hash), times.opcode, std::ssize(times.ratios), *median});
  }
  if (run_ == nullptr || !all_rows_seen || seen_.size() == run_->rows.size()) return changes_;
  std::sort(seen_.begin(), seen_.end());
  for (const auto& [key, row] : run_->rows) {
    if (std::binary_search(seen_.begin(), seen_.end(), &row)) continue;
    ++changes_.vanished;
    changes_.NoteVanished(key);
  }
  return changes_;
}

}  // namespace dumpdiff
