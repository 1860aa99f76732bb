#include "pipeline/engine/run_collector.h"

#include <tbb/parallel_for.h>

#include "formats/io/file_stamp.h"
#include "formats/text/strings.h"
#include "pipeline/trace/causes.h"

namespace dumpdiff {
namespace {

constexpr size_t kPageRows = 256;
constexpr size_t kPageDetailBytes = size_t{256} << 10;

// When the inputs were last changed. Unlike the clock, this is the same for every shard and every repetition.
std::string DateOf(const std::vector<ChosenInput>& inputs) {
  int64_t newest = 0;
  for (const ChosenInput& input : inputs) newest = std::max(newest, ModificationTime(input.path));
  return UtcText(newest > 0 ? newest : Now());
}

}  // namespace

RunCollector::RunCollector(const Source& source, size_t items, const FlowOptions& options)
    : context_(*source.context),
      options_(options),
      name_(source.findings.name),
      keys_(source.identity, items),
      tracker_(options.baseline, source.identity, options.baseline != nullptr ? DateOf(source.findings.inputs) : "") {}

bool RunCollector::IsShown(const Row& row) const {
  return row.shown == Shown::kIfSelected ? context_.Selects(row.name) : row.shown == Shown::kAlways;
}

void RunCollector::Prepare(Row& row, std::string& details) const {
  keys_.Begin(row.key);
  if (row.offenders.empty()) return;
  for (const RowSink* sink : options_.sinks) {
    if (IsShown(row)) sink->AddDetails(name_, row, details);
  }
  row.offenders = std::vector<Offender>();
}

void RunCollector::Add(std::vector<Row> rows, const std::string& details, uint64_t bytes_read) {
  summary_.bytes_read += bytes_read;
  page_.details += details;
  for (Row& row : rows) {
    keys_.Number(row.key);
    if (row.three_way) summary_.three_way.emplace_back(row.name, *row.three_way);
    if (row.IsWrong() || row.HasOutliers()) {
      held_.push_back(std::move(row));
    } else if (IsShown(row)) {
      static_cast<RowChange&>(row) = tracker_.Classify(row);
      Emit(std::move(row));
    }
  }
  if (page_.details.size() >= kPageDetailBytes) EndPage();
}

void RunCollector::Finish(Source& source, std::vector<Row> further, uint64_t bytes_read) {
  summary_.bytes_read += bytes_read;
  const size_t listed = held_.size();
  std::move(further.begin(), further.end(), std::back_inserter(held_));
  ReviewAndTrace(source);
  for (Row& row : std::span(held_).subspan(listed)) {
    Prepare(row, page_.details);
    keys_.Number(row.key);
  }
  std::erase_if(held_, [&](const Row& row) { return !IsShown(row); });
  for (Row& row : held_) static_cast<RowChange&>(row) = tracker_.Classify(row);
  AddPortraits(source, CountCauses(held_, summary_.causes));
  for (Row& row : held_) Emit(std::move(row));
  EndPage();
  summary_.changes = tracker_.Finish(context_.only.empty());
  static_cast<Findings&>(summary_) = std::move(source.findings);
}

void RunCollector::ReviewAndTrace(Source& source) {
  Review review = source.Conclude(held_);
  summary_.counts.missing = review.missing;
  for (Row& row : held_) {
    if (const auto why = review.withdrawn.find(row.item); why != review.withdrawn.end())
      Judge::Withdraw(why->second, row);
  }
  for (Pair& trouble : review.troubles) {
    trouble.labels.shown = Shown::kAlways;
    held_.push_back({trouble.labels, context_.judge.Decide(trouble).judgement, {}, {}, kNobody});
  }
  Tracing tracing = Trace(review.flow, held_);
  review = {};
  source.Describe(tracing);
  summary_.causes = std::move(tracing.causes);
}

void RunCollector::AddPortraits(Source& source, const std::vector<const Row*>& examples) {
  for (Cause& cause : summary_.causes) cause.run = Printable(name_);
  tbb::parallel_for(size_t{0}, std::min(examples.size(), kMostCausesPictured), [&](size_t i) {
    const StageClock::Scope explaining(context_.clock, Stage::kExplain);
    const std::optional<TensorPair> pair = source.Reload(*examples[i]);
    if (!pair || pair->golden.view.shape != pair->tested.view.shape) return;
    summary_.causes[i].portrait = MakePortrait(pair->golden.view, pair->tested.view, examples[i]->first_offender);
  });
}

void RunCollector::Emit(Row&& row) {
  summary_.Add(row);
  for (const RowSink* sink : options_.sinks) sink->Note(row, summary_);
  if (page_.rows.empty()) page_.rows.reserve(kPageRows);
  page_.rows.push_back(std::move(row));
  if (page_.rows.size() == kPageRows) EndPage();
}

}  // namespace dumpdiff
