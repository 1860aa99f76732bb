#include "pipeline/engine/run_collector.h"

#include <tbb/parallel_for.h>

#include "formats/io/file_stamp.h"
#include "formats/text/strings.h"
#include "pipeline/model/outcome.h"
#include "pipeline/trace/causes.h"

namespace dumpdiff {
namespace {

constexpr size_t kPageRows = 256;
constexpr size_t kPageDetailBytes = size_t{256} << 10;

// When the inputs were last changed. Unlike the clock, this is the same for every shard and every repetition.
std::string DateOf(const std::vector<ChosenInput>& inputs) {
  int64_t newest = 0;
  for (const ChosenInput& input : inputs) newest = std::max(newest, ModificationTime(input.path));
  return newest > 0 ? UtcText(newest) : "";
}

ChangeTracker TrackerOf(const Source& source, const FlowOptions& options) {
  const SightedRun run{source.findings.name, source.findings.identity, source.sighting, source.history};
  const Baseline* baseline = options.baseline;
  const int64_t night = options.night ? *options.night : baseline != nullptr ? NumberOfNight(*baseline, {&run, 1}) : 1;
  return {baseline, run, night, DateOf(source.findings.inputs)};
}

}  // namespace

RunCollector::RunCollector(const Source& source, size_t items, const FlowOptions& options)
    : context_(*source.context),
      options_(options),
      name_(source.findings.name),
      names_(source.aliases),
      keys_(source.findings.identity, items),
      tracker_(TrackerOf(source, options)),
      kin_(items) {
  names_.insert(names_.end(), {name_, source.findings.identity});
}

// An error is shown whatever its name, since the rows that --only selects may be missing because of it.
bool RunCollector::IsShown(const Row& row) const {
  return !row.hidden && ((row.verdict == Verdict::kError && !row.informational) || context_.Selects(row.name));
}

void RunCollector::Prepare(Row& row, std::string& details) {
  kin_.Note(row);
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
      continue;
    }
    CountCoverage(row);
    if (!IsShown(row)) continue;
    tracker_.MayBeAnotherTry() ? unclassed_.push_back(std::move(row)) : ClassifyAndEmit(std::move(row));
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
  if (tracker_.MayBeAnotherTry()) {
    for (const Row& row : unclassed_) tracker_.Witness(row);
    for (const Row& row : held_) tracker_.Witness(row);
    tracker_.Settle();
    for (; !unclassed_.empty(); unclassed_.pop_front()) ClassifyAndEmit(std::move(unclassed_.front()));
  }
  for (Row& row : held_) static_cast<RowChange&>(row) = tracker_.Classify(row);
  AddPortraits(source, CountCauses(held_, summary_.causes));
  for (Row& row : held_) Emit(std::move(row));
  EndPage();
  summary_.changes = tracker_.Finish(context_.only.empty());
  static_cast<Findings&>(summary_) = std::move(source.findings);
  summary_.date = tracker_.Date();
  constexpr double kLeastUntroubledCoverage = 0.5;
  summary_.history =
      tracker_.History(summary_.counts.error > 0 || !CoverageShortfall(summary_, kLeastUntroubledCoverage).empty());
  summary_.excuse = context_.judge.ExcuseOf(names_);
}

void RunCollector::CountCoverage(const Row& row) {
  if (row.informational || row.hidden) return;
  all_rows_.Add(row);
  if (row.kind == RowKind::kTile) tiles_[row.device].Add(row);
}

// Devices run the same program, or equal shares of it. So each also lacks as many dumps as the busiest has more.
void RunCollector::CountMissing(const Review& review) {
  const auto rows_of = [](const Counts& counts) { return counts.Compared() + counts.skip + counts.error; };
  int64_t most_rows = 0;
  for (const auto& [device, counts] : tiles_) most_rows = std::max(most_rows, rows_of(counts));
  all_rows_.missing = review.missing;
  for (const int64_t device : review.devices) {
    if (review.devices.size() == 1) break;
    Counts& counts = tiles_[device];
    all_rows_.missing += most_rows - rows_of(counts);
    counts.missing = review.missing + most_rows - rows_of(counts);
    summary_.covered[DeviceText(device)] = counts;
  }
  summary_.covered[""] = all_rows_;
  if (context_.only.empty()) summary_.counts.missing = all_rows_.missing;
}

void RunCollector::ReviewAndTrace(Source& source) {
  Review review = source.Conclude(held_);
  for (Row& row : held_) {
    if (const auto why = review.withdrawn.find(row.item); why != review.withdrawn.end())
      Judge::Withdraw(why->second, row);
  }
  for (const Pair& trouble : source.troubles) {
    held_.push_back({trouble.labels, context_.judge.Decide(trouble).judgement, {}, {}, kNobody});
  }
  for (const Row& row : held_) CountCoverage(row);
  CountMissing(review);
  Tracing tracing = Trace(review.flow, held_, [&] { kin_.Reconsider(source, held_); });
  review = {};
  context_.judge.Waive(held_, tracing);
  source.Describe(tracing, held_);
  summary_.causes = std::move(tracing.causes);
}

void RunCollector::ClassifyAndEmit(Row&& row) {
  static_cast<RowChange&>(row) = tracker_.Classify(row);
  Emit(std::move(row));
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
