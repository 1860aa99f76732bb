#include "pipeline/engine/run_collector.h"

#include <utility>

#include "formats/text/strings.h"
#include "pipeline/report/result_rows.h"

namespace dumpdiff {
namespace {

constexpr size_t kPageRows = 256;
constexpr size_t kPageMismatchBytes = size_t{256} << 10;

}  // namespace

std::string StableRunName(std::string_view run) {
  std::string stable;
  while (!run.empty()) {
    const std::string part(TakeUntil('/', run));
    if (part != "." && !MatchesGlob("output_[0-9]*_[0-9]*_*", part)) stable = JoinPath(stable, part);
  }
  return stable;
}

RunCollector::RunCollector(const Judge& judge, RunSummary& summary)
    : judge_(judge), summary_(summary), key_prefix_(StableRunName(summary.name) + '|') {}

void RunCollector::CompleteKey(Row& row) {
  row.key.insert(0, key_prefix_);
  const uint32_t count = ++key_repeats_[std::hash<std::string>()(row.key)];
  if (count > 1) row.key.append("#").append(std::to_string(count));
}

void RunCollector::Add(std::vector<Row> rows, const std::string& mismatch_lines) {
  page_.mismatch_lines += mismatch_lines;
  for (Row& row : rows) {
    CompleteKey(row);
    if (row.IsWrong() || row.HasOutliers()) {
      held_.push_back(std::move(row));
    } else {
      Emit(std::move(row));
    }
  }
  if (page_.mismatch_lines.size() >= kPageMismatchBytes) EndPage();
}

void RunCollector::Finish(Source& source) {
  const StageClock::Scope finishing(judge_.Clock(), Stage::kFinishRun);
  const size_t held_before = held_.size();
  source.Finish(judge_, held_, summary_);
  for (size_t i = 0; i < held_.size(); ++i) {
    if (i >= held_before) {
      CompleteKey(held_[i]);
      if (judge_.Selects(held_[i].name)) page_.mismatch_lines += TakeMismatchLines(summary_.name, held_[i]);
    }
    Emit(std::move(held_[i]));
  }
  held_ = {};
  EndPage();
}

void RunCollector::Emit(Row row) {
  if (!judge_.Selects(row.name)) return;
  summary_.Tally(row);
  if (page_.rows.empty()) page_.rows.reserve(kPageRows);
  page_.rows.push_back(std::move(row));
  if (page_.rows.size() == kPageRows) EndPage();
}

void RunCollector::EndPage() { full_pages_.push_back(std::exchange(page_, {})); }

}  // namespace dumpdiff
