#include "pipeline/history/changes.h"

#include <algorithm>
#include <cmath>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

constexpr double kMarkedTimeRatio = 1.25;
constexpr double kGrowthThatIsWorse = 10;

// Values that are not finite count as the largest error, since the mean leaves them out.
uint16_t ErrorCodeOf(const Row& row) {
  if (!row.compared) return 0;
  return ErrorCode(row.figures->UnsharedNonFinite() > 0 ? HUGE_VAL : row.figures->Mae().value_or(0));
}

// Rounding every element the other way adds less than one step of the type at the tensor's mean size. Sums of float32
// taken in another order add a few steps.
bool HasDrifted(const Row& row, RowPast past) {
  constexpr double kLeastStep = 0x1p-20;
  if (row.IsSuspect() && past.last != RowState::kSuspect) return true;
  std::ranges::sort(past.oldest_errors);
  const double usual = ErrorOfCode(std::min(past.error, past.oldest_errors[1]));
  if (!row.figures || row.figures->Mae().value_or(0) <= 2 * usual) return false;
  const std::optional<ElementType> type = ParseElementType(row.dtype);
  const double step = type && IsFloat(*type) ? std::max(EpsilonOf(*type), kLeastStep) : 0;
  return *row.figures->Mae() > 2 * usual + step * row.figures->golden.AbsMean().value_or(0);
}

Failure FailureOf(const Row& row, std::string since) {
  Failure failure{std::string(NameOf(row.diagnosis.symptom)), std::move(since)};
  failure.uncovered = static_cast<double>(row.uncovered.value_or(0));
  if (!row.compared) return failure;
  const Figures& figures = *row.figures;
  failure.size = failure.reported = {figures.Mae().value_or(0), static_cast<double>(figures.max_abs),
                                     static_cast<double>(figures.nonfinite)};
  failure.tested_abs_mean = figures.tested.AbsMean().value_or(0);
  return failure;
}

bool ValuesDifferBy(double factor, const Failure& a, const Failure& b) {
  const auto differ = [=](double x, double y) { return std::max(x, y) > factor * std::min(x, y); };
  return differ(a.size.mean, b.size.mean) || differ(a.size.largest, b.size.largest) ||
         differ(a.size.nonfinite, b.size.nonfinite) || differ(a.tested_abs_mean, b.tested_abs_mean);
}

// A name may change because a newer version knows a better one, or because errors without a pattern are hard to name.
// So the values must have changed too: a little between two patterns, and else a lot.
bool HasAnotherSymptom(const Row& row, const Failure& now, const Failure& before) {
  if (now.symptom == before.symptom || row.role == Role::kInherited) return false;
  const bool both_patterns = IsPattern(row.diagnosis.symptom) && IsPattern(SymptomNamed(before.symptom));
  return ValuesDifferBy(both_patterns ? 1.01 : 2, now, before);
}

bool IsFarLarger(const ErrorSize& now, const ErrorSize& before) {
  return now.mean > kGrowthThatIsWorse * before.mean || now.largest > kGrowthThatIsWorse * before.largest ||
         now.nonfinite > kGrowthThatIsWorse * before.nonfinite;
}

float FailingShare(const RowPast& past, bool fails) {
  return static_cast<float>(past.nights_failing + (fails ? 1 : 0)) / static_cast<float>(past.nights_compared + 1);
}

}  // namespace

RowCodes RowCodes::Of(const Row& row) {
  const bool is_timed = row.task && row.task->execution && row.kernel && row.task->operand == "output0";
  return {ErrorCodeOf(row), is_timed ? std::optional(TicksCode(row.task->execution->Length())) : std::nullopt};
}

ChangeTracker::ChangeTracker(const Baseline* baseline, SightedRun run, int64_t night, std::string date)
    : baseline_(baseline),
      run_(std::move(run)),
      night_{night, std::move(date), run_.sighting.execution, run_.sighting.devices},
      memory_(run_.history, baseline != nullptr ? baseline->folder : "") {
  const Night* same = run_.history != nullptr ? FindNight(*run_.history, night) : nullptr;
  if (same != nullptr && same->execution == night_.execution) {
    earlier_try_ = memory_.Unpack(*same);
  } else {
    Settle();
  }
}

std::string_view ChangeTracker::KeyInRun(const Row& row) {
  const std::string_view key = std::string_view(row.key).substr(run_.identity.size() + 1);
  return IsPlainText(key) ? key : printable_key_ = Printable(key);
}

void ChangeTracker::Witness(const Row& row) {
  if (!earlier_try_ || !row.compared || row.informational) return;
  const size_t number = memory_.Find(KeyInRun(row));
  if (number >= earlier_try_->states.size() || !IsCompared(earlier_try_->states[number])) return;
  // The last digits of a mean differ between processors.
  has_other_values_ |= std::abs(earlier_try_->errors[number] - ErrorCodeOf(row)) > 1;
}

void ChangeTracker::Settle() {
  if (has_other_values_) {
    night_.number = baseline_->last_night + 1;
  } else if (earlier_try_) {
    night_.date = FindNight(*run_.history, night_.number)->date;
    tonight_ = std::move(*earlier_try_);  // for the rows that this try leaves out
  }
  earlier_try_.reset();
  has_past_ = baseline_ != nullptr && (baseline_->runs.empty() || baseline_->first_night < night_.number);
  changes_.repeats_first_night = baseline_ != nullptr && !has_past_;
  memory_.Recall(night_.number);
  const Night* before = run_.history != nullptr ? FindNight(*run_.history, night_.number - 1) : nullptr;
  const bool is_stale = before != nullptr && night_.execution != 0 && before->execution == night_.execution;
  changes_.stale_runs = is_stale && !has_other_values_ ? 1 : 0;
}

RowChange ChangeTracker::OfFailure(const Row& row, size_t number) {
  const RowPast& past = memory_.PastOf(number);
  const bool failed = IsFailing(past.last);
  const bool is_flaky = past.onsets + (failed ? 0 : 1) > 1;
  Failure failure = FailureOf(row, night_.date);
  RowChange news{Change::kNewFailure, row.waived.empty()};
  if (failed || is_flaky) {
    const Failure before = memory_.LastFailure(number);
    if (failed) failure.since = before.since;
    if (IsFarLarger(failure.size, before.reported) || HasAnotherSymptom(row, failure, before)) {
      news.change = Change::kWorse;
    } else {
      news.change = is_flaky ? Change::kFlaky : Change::kStillFailing;
      news.newly_failing &= past.last == RowState::kWaived;
      changes_.no_longer_waived += news.newly_failing ? 1 : 0;
      failure.reported = before.reported;
    }
  }
  if (news.change == Change::kStillFailing) changes_.NoteFailingSince(failure.since);
  if (is_flaky) news.failing_share = FailingShare(past, true);
  news.failing_since = failure.since;
  tonight_.states[number] = row.waived.empty() ? RowState::kFail : RowState::kWaived;
  tonight_.failures[number] = failure.Line();
  return news;
}

RowChange ChangeTracker::OfPass(const Row& row, size_t number) const {
  const RowPast& past = memory_.PastOf(number);
  if (!IsCompared(past.last)) return {};
  if (!IsFailing(past.last)) return {HasDrifted(row, past) ? Change::kDrifted : Change::kNone};
  return past.onsets > 1 ? RowChange{Change::kFlaky, false, FailingShare(past, false)} : RowChange{Change::kFixed};
}

RowChange ChangeTracker::Classify(const Row& row, std::optional<RowCodes> codes) {
  if (row.informational || row.concerns_run) return {};
  const size_t number = memory_.RowOf(KeyInRun(row));
  while (tonight_.states.size() < memory_.Rows()) tonight_.AddRow();
  while (seen_.size() < memory_.Rows()) seen_.push_back(0);
  seen_[number] = 1;
  const RowPast& past = memory_.PastOf(number);
  // A tensor that lacks more tiles than when it failed may lack the wrong ones.
  const bool passes =
      row.verdict == Verdict::kPass &&
      !(IsFailing(past.last) && static_cast<double>(row.uncovered.value_or(0)) > memory_.LastFailure(number).uncovered);
  RowChange news;
  if (row.verdict == Verdict::kFail) {
    news = OfFailure(row, number);
  } else {
    if (passes) news = OfPass(row, number);
    if (past.last == RowState::kAbsent) news.change = Change::kAdded;
    tonight_.states[number] = !passes ? RowState::kNotCompared : row.IsSuspect() ? RowState::kSuspect : RowState::kPass;
  }
  if (!codes) codes = RowCodes::Of(row);
  tonight_.errors[number] = codes->error;
  if (codes->ticks) tonight_.ticks[number] = *codes->ticks;
  if (codes->ticks && past.ticks != 0) NoteTime(row, TicksOfCode(past.ticks));
  news.nights = past.nights;
  if (!has_past_) return {.newly_failing = news.newly_failing};
  changes_.no_longer_compared += IsCompared(past.last) && !IsCompared(tonight_.states[number]) ? 1 : 0;
  const std::array<int64_t*, 8> counts = {nullptr,         &changes_.new_failure, &changes_.still_failing,
                                          &changes_.fixed, &changes_.drifted,     &changes_.added,
                                          &changes_.worse, &changes_.flaky};
  if (news.change != Change::kNone) ++*counts[static_cast<size_t>(news.change)];
  return news;
}

void ChangeTracker::NoteTime(const Row& row, double ticks_before) {
  KernelTimes& times = times_[row.kernel->func_hash];
  if (times.opcode.empty()) times.opcode = Printable(row.kernel->opcode);
  times.ratios.push_back(static_cast<float>(static_cast<double>(row.task->execution->Length()) / ticks_before));
}

Changes ChangeTracker::Finish(bool all_rows_seen) {
  for (auto& [func_hash, times] : times_) {
    const auto median = times.ratios.begin() + std::ssize(times.ratios) / 2;
    std::nth_element(times.ratios.begin(), median, times.ratios.end());
    if (*median <= 0 || std::max<double>(*median, 1.0 / *median) < kMarkedTimeRatio) continue;
    changes_.kernel_times.push_back({std::to_string(func_hash), times.opcode, std::ssize(times.ratios), *median});
  }
  const bool was_lost_before =
      seen_.empty() && run_.history != nullptr && FindNight(*run_.history, night_.number - 1) == nullptr;
  seen_.resize(memory_.Rows());
  for (size_t row = 0; row < seen_.size() && all_rows_seen && !was_lost_before; ++row) {
    if (seen_[row] != 0 || !memory_.PastOf(row).was_there_last_time) continue;
    ++changes_.vanished;
    changes_.NoteVanished(Printable(fmt::format("{}|{}", run_.identity, memory_.KeyOf(row))));
  }
  return changes_;
}

std::vector<std::string> ChangeTracker::EarlierDates() const {
  std::vector<std::string> dates;
  for (int64_t age = 0; run_.history != nullptr && age < kNightsKept; ++age) {
    const Night* night = FindNight(*run_.history, night_.number - 1 - age);
    if (night == nullptr) continue;
    dates.resize(age);
    dates.push_back(Printable(night->date.substr(0, 10)));
  }
  return dates;
}

RunHistory ChangeTracker::History() const {
  RunHistory history = memory_.With(night_, tonight_);
  history.identity = Printable(run_.identity);
  history.name = Printable(run_.name);
  return history;
}

void ChangeTracker::Conclude(bool troubled, RunHistory& history) const {
  const auto tonight = std::ranges::find(history.nights, night_.number, &Night::number);
  if (tonight != history.nights.end()) tonight->troubled = troubled;
  const bool knows_better = run_.sighting.likeness.kernels != 0 && (!troubled || history.likeness.kernels == 0);
  if (knows_better) history.likeness = run_.sighting.likeness;
}

}  // namespace dumpdiff
