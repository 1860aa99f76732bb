#include "pipeline/engine/run_collector.h"

#include <tbb/parallel_for.h>

#include <utility>

#include "formats/io/file_stamp.h"
#include "formats/text/strings.h"
#include "pipeline/report/result_rows.h"

namespace dumpdiff {
namespace {

constexpr size_t kPageRows = 256;
constexpr size_t kPageMismatchBytes = size_t{256} << 10;
constexpr size_t kMostCausesPictured = 30;

// When the inputs were last changed. Unlike the clock, this is the same for every shard and every repetition.
std::string DateOf(const std::vector<ChosenInput>& inputs) {
  int64_t newest = 0;
  for (const ChosenInput& input : inputs) newest = std::max(newest, ModificationTime(input.path));
  return UtcText(newest > 0 ? newest : Now());
}

}  // namespace

RunCollector::RunCollector(const Judge& judge, const std::string& identity, const Baseline* baseline, size_t items,
                           RunSummary& summary)
    : judge_(judge), summary_(summary), key_prefix_(identity + '|') {
  key_repeats_.reserve(items);
  if (baseline != nullptr) tracker_.emplace(*baseline, identity, DateOf(summary.inputs));
}

void RunCollector::NumberKey(Row& row) {
  const uint32_t count = ++key_repeats_[std::hash<std::string>()(row.key)];
  if (count > 1) row.key.append("#").append(std::to_string(count));
}

void RunCollector::Add(std::vector<Row> rows, const std::string& mismatch_lines) {
  page_.mismatch_lines += mismatch_lines;
  for (Row& row : rows) {
    NumberKey(row);
    if (row.IsWrong() || row.HasOutliers()) {
      held_.push_back(std::move(row));
    } else if (Admit(row)) {
      Emit(std::move(row));
    }
  }
  if (page_.mismatch_lines.size() >= kPageMismatchBytes) EndPage();
}

bool RunCollector::Admit(Row& row) {
  if (!row.concerns_run && !judge_.Selects(row.name)) return false;
  if (row.task && !row.kernel) row.kernel = {row.task->func_hash};
  const bool blocks = row.verdict == Verdict::kFail && row.waived.empty() && !row.informational;
  summary_.counts.newly_failing += (tracker_ ? tracker_->Classify(row) : blocks) ? 1 : 0;
  return true;
}

void RunCollector::Finish(Source& source) {
  const StageClock::Scope finishing(judge_.Clock(), Stage::kFinishRun);
  const size_t held_before = held_.size();
  source.Finish(judge_, held_, summary_);
  for (size_t i = held_before; i < held_.size(); ++i) {
    BeginKey(held_[i]);
    NumberKey(held_[i]);
    if (judge_.Selects(held_[i].name)) page_.mismatch_lines += TakeMismatchLines(summary_.name, held_[i]);
  }
  std::erase_if(held_, [&](const Row& row) { return !row.concerns_run && !judge_.Selects(row.name); });
  for (Row& row : held_) Admit(row);
  FindCauses(source);
  for (Row& row : held_) Emit(std::move(row));
  held_ = {};
  if (tracker_) summary_.changes = tracker_->Finish(judge_.Options().only.empty());
  EndPage();
}

void RunCollector::FindCauses(Source& source) {
  CauseBook book(summary_.causes);
  for (Row& row : held_) book.Enter(row);
  const std::vector<const Row*> examples = book.Close();
  for (Cause& cause : summary_.causes) cause.run = Printable(summary_.name);
  tbb::parallel_for(size_t{0}, std::min(examples.size(), kMostCausesPictured), [&](size_t i) {
    const StageClock::Scope explaining(judge_.Clock(), Stage::kExplain);
    const std::optional<TensorPair> pair = source.Reload(*examples[i], judge_);
    if (!pair || pair->golden.view.shape != pair->tested.view.shape) return;
    summary_.causes[i].portrait = MakePortrait(pair->golden.view, pair->tested.view, examples[i]->first_offender);
  });
}

void RunCollector::Emit(Row&& row) {
  summary_.Tally(row);
  if (page_.rows.empty()) page_.rows.reserve(kPageRows);
  page_.rows.push_back(std::move(row));
  if (page_.rows.size() == kPageRows) EndPage();
}

void RunCollector::EndPage() { full_pages_.push_back(std::exchange(page_, {})); }

}  // namespace dumpdiff
