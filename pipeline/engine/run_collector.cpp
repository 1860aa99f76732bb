#include "pipeline/engine/run_collector.h"

#include <tbb/parallel_for.h>
#include <tbb/parallel_invoke.h>

#include "formats/io/file_stamp.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "formats/text/strings.h"
#include "pipeline/model/outcome.h"

namespace dumpdiff {
namespace {

constexpr ptrdiff_t kRowsFetchedAhead = 3;
constexpr size_t kPageRows = 256;
constexpr size_t kPagesReleasedForEachThread = 2;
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

std::vector<WorstElement> WorstElementsOf(const Row& row, const TensorPair& pair) {
  constexpr int64_t kFewEnoughToSeek = 16;
  if (row.figures && row.figures->warn > 0 && row.figures->warn + row.figures->nonfinite <= kFewEnoughToSeek)
    return WorstElements(pair.golden.view, pair.tested.view, pair.rule, pair.corner);
  return WorstElements(QuickInRowOrder(pair.golden).view, QuickInRowOrder(pair.tested).view, pair.rule, pair.corner);
}

// Another core has written the row. These are the parts that a plain one is classed and counted by.
void PrefetchForOrdering(const Row& row, std::string_view key) {
  Prefetch(key.data(), key.size());
  for (const void* part :
       std::initializer_list<const void*>{&row.kind, &row.kernel, &row.key, &row.verdict, &row.rule, &row.uncovered,
                                          &row.diagnosis.symptom, &row.role, &row.cause})
    Prefetch(part, 1);
  for (const void* written : std::initializer_list<const void*>{&row, &row.change, &row.nights})
    __builtin_prefetch(written, 1);
}

}  // namespace

void CoveredRows::Add(const Row& row) {
  if (row.informational || row.hidden) return;
  all.Add(row);
  if (row.kind == RowKind::kTile) tiles[row.device].Add(row);
}

void CoveredRows::Add(const CoveredRows& other) {
  all.Add(other.all);
  for (const auto& [device, counts] : other.tiles) tiles[device].Add(counts);
}

RunCollector::RunCollector(const Source& source, const Plan& plan, const FlowOptions& options)
    : context_(*source.context),
      options_(options),
      holds_all_rows_(plan.holds_all_rows),
      name_(source.findings.name),
      names_(source.aliases),
      keys_(source.findings.identity, plan.items),
      tracker_(TrackerOf(source, options)),
      kin_(plan.items) {
  names_.insert(names_.end(), {name_, source.findings.identity});
}

// An error is shown whatever its name, since the rows that --only selects may be missing because of it.
bool RunCollector::IsShown(const Row& row) const {
  if (row.hidden || (row.verdict == Verdict::kError && !row.informational)) return !row.hidden;
  return context_.Selects(row.name) && (context_.cause.empty() || row.cause == context_.cause);
}

void RunCollector::TakeDetails(Row& row, std::string& details) const {
  if (!context_.cause.empty() && !causes_) return;  // it is not yet known whether the row is shown
  if (!row.offenders.empty() && IsShown(row)) {
    for (const RowSink* sink : options_.sinks) sink->AddDetails(name_, row, details);
  }
  row.offenders = std::vector<Offender>();
}

void RunCollector::AddDetailsToPage(std::string_view details) {
  page_.details += details;
  if (page_.details.size() >= kPageDetailBytes) EndPage();
}

void RunCollector::Prepare(Rows judged, PreparedRows& rows) {
  while (!judged.empty()) {
    Row& row = judged.front();
    kin_.Note(row);
    const bool is_held = holds_all_rows_ || row.IsWrong() || row.HasOutliers();
    TakeDetails(row, rows.details);
    rows.turns.push_back(
        {keys_.Begin(row.key), RowCodes::Of(row), is_held ? nullptr : &row, row.key, rows.details.size()});
    if (row.three_way) rows.three_way.emplace_back(row.name, *row.three_way);
    if (is_held) {
      rows.held.emplace_back(row);
      judged.pop_front();
    } else {
      rows.covered.Add(row);
      rows.passing.splice(rows.passing.end(), judged, judged.begin());
    }
  }
}

void RunCollector::Add(PreparedRows rows) {
  summary_.bytes_read += rows.bytes_read;
  covered_.Add(rows.covered);
  std::ranges::move(rows.three_way, std::back_inserter(summary_.three_way));
  auto next_held = rows.held.begin();
  auto fetched = rows.turns.begin();
  size_t details_taken = 0;
  for (const PreparedRows::Turn& turn : rows.turns) {
    for (; fetched != rows.turns.end() && &*fetched - &turn <= kRowsFetchedAhead; ++fetched) {
      keys_.Expect(fetched->key_hash);
      if (fetched->passing != nullptr) PrefetchForOrdering(*fetched->passing, fetched->key);
    }
    // Row by row, since where a page ends must not depend on where batches do.
    AddDetailsToPage(std::string_view(rows.details).substr(details_taken, turn.details_end - details_taken));
    details_taken = turn.details_end;
    const uint32_t repeat = keys_.Count(turn.key_hash);
    if (turn.passing == nullptr) {
      held_.emplace_back(std::move(*next_held++)).repeat = repeat;
      continue;
    }
    RunKeys::Number(repeat, rows.passing.front().key);
    if (tracker_.MayBeAnotherTry()) unclassed_.emplace_back(rows.passing.front());
    tracker_.MayBeAnotherTry() ? rows.passing.pop_front() : ClassifyAndEmit(rows.passing, nullptr, turn.codes);
  }
}

void RunCollector::Trace(Source& source, std::vector<HeldRow> further, uint64_t bytes_read,
                         const std::function<void()>& take_pages) {
  summary_.bytes_read += bytes_read;
  const size_t listed = held_.size();
  std::ranges::move(further, std::back_inserter(held_));
  ReviewAndTrace(source, take_pages);
  for (HeldRow& held : std::span(held_).subspan(listed)) {
    held.Update([&](Row& row) {
      TakeDetails(row, page_.details);
      RunKeys::Number(keys_.Count(keys_.Begin(row.key)), row.key);
    });
  }
  causes_.emplace(summary_.causes);
  for (HeldRow& held : held_) {
    if (held.cause != nullptr && *held.cause == context_.cause)
      held.Update([&](Row& row) { TakeDetails(row, page_.details); });
  }
  if (!context_.cause.empty() && !cause_ids_.contains(context_.cause))
    source.findings.warnings.push_back(fmt::format("there is no cause '{}'", context_.cause));
  if (!tracker_.MayBeAnotherTry()) return;
  for (const std::vector<HeldRow>* rows : {&unclassed_, &held_}) {
    for (const HeldRow& held : *rows) {
      if (const Row row = held.Unpack(); IsShown(row)) tracker_.Witness(row);
    }
  }
  tracker_.Settle();
}

bool RunCollector::Release(Source& source) {
  const auto held_at = [&](size_t i) -> const HeldRow& {
    return i < unclassed_.size() ? unclassed_[i] : held_[i - unclassed_.size()];
  };
  const size_t left = unclassed_.size() + held_.size() - released_;
  const size_t most = kPagesReleasedForEachThread * kPageRows * tbb::this_task_arena::max_concurrency();
  std::vector<Rows> rows(std::min(left, most));
  tbb::parallel_for(size_t{0}, rows.size(), [&](size_t i) {
    const StageClock::Scope formatting(context_.clock, Stage::kFormat);
    rows[i].push_back(held_at(released_ + i).Unpack());
  });
  for (Rows& one : rows) {
    if (released_ >= unclassed_.size()) covered_.Add(one.front());
    ClassifyAndEmit(one, &held_at(released_++));
  }
  if (left > most) return true;
  EndPage();
  Summarize(source);
  return false;
}

void RunCollector::Summarize(Source& source) {
  const std::vector<const HeldRow*> examples = causes_->Finish();
  tbb::parallel_invoke([&] { summary_.history = tracker_.History(); }, [&] { AddPortraits(source, examples); });
  AddWorstElements(source);
  static_cast<Findings&>(summary_) = std::move(source.findings);
  summary_.date = tracker_.Date();
  summary_.excuse = context_.judge.ExcuseOf(names_);
  for (const std::string& glob : context_.only) summary_.selection += Printable(" --only " + ShellQuoted(glob));
  if (!context_.cause.empty()) summary_.selection += Printable(" --cause " + ShellQuoted(context_.cause));
  if (!summary_.causes.empty()) summary_.earlier_dates = tracker_.EarlierDates();
  CountMissing();
  summary_.changes = tracker_.Finish(context_.SelectsAll());
  constexpr double kLeastUntroubledCoverage = 0.5;
  const bool troubled = summary_.counts.error > 0 || !CoverageShortfall(summary_, kLeastUntroubledCoverage).empty();
  tracker_.Conclude(troubled, summary_.history);
}

// Devices run the same program, or equal shares of it. So each also lacks as many dumps as the busiest has more.
void RunCollector::CountMissing() {
  const auto rows_of = [](const Counts& counts) { return counts.Compared() + counts.skip + counts.error; };
  int64_t most_rows = 0;
  for (const auto& [device, counts] : covered_.tiles) most_rows = std::max(most_rows, rows_of(counts));
  covered_.all.missing = absent_.goldens;
  for (const int64_t device : absent_.devices) {
    if (absent_.devices.size() == 1) break;
    Counts& counts = covered_.tiles[device];
    covered_.all.missing += most_rows - rows_of(counts);
    counts.missing = absent_.goldens + most_rows - rows_of(counts);
    summary_.covered[DeviceText(device)] = counts;
  }
  summary_.covered[""] = covered_.all;
  if (context_.SelectsAll()) summary_.counts.missing = covered_.all.missing;
}

// Of the many rows that inherit, only the first are read again for their symptoms.
void RunCollector::SettleGrowth(Source& source, const std::vector<GrowthVerdict>& verdicts,
                                const std::function<void()>& take_pages) {
  constexpr size_t kRowsAtOnce = 1024;  // their offenders are text until the page is taken
  constexpr size_t kMostInheritorsExamined = 16;
  std::vector<bool> is_examined(held_.size());
  for (size_t i = 0, inheritors = 0; i < held_.size(); ++i) {
    const GrowthVerdict::Kind kind = verdicts[held_[i].item].kind;
    is_examined[i] =
        kind == GrowthVerdict::kJump || (kind == GrowthVerdict::kInherited && inheritors < kMostInheritorsExamined &&
                                         context_.Selects(held_[i].Unpack().name));
    inheritors += is_examined[i] && kind == GrowthVerdict::kInherited ? 1 : 0;
  }
  for (size_t first = 0; first < held_.size(); first += kRowsAtOnce) {
    std::vector<std::string> details(std::min(kRowsAtOnce, held_.size() - first));
    tbb::parallel_for(size_t{0}, details.size(), [&](size_t i) {
      const StageClock::Scope explaining(context_.clock, Stage::kExplain);
      held_[first + i].Update([&](Row& row) {
        context_.judge.Settle(verdicts[row.item], is_examined[first + i] ? source.PairAgain(row.item) : std::nullopt,
                              row);
        TakeDetails(row, details[i]);
      });
    });
    for (const std::string& text : details) AddDetailsToPage(text);
    take_pages();
  }
}

void RunCollector::ReviewAndTrace(Source& source, const std::function<void()>& take_pages) {
  Review review = source.Conclude(held_);
  absent_ = std::move(review.absent);
  if (!review.growth.empty()) SettleGrowth(source, review.growth, take_pages);
  for (HeldRow& held : held_) {
    if (const auto why = review.withdrawn.find(held.item); why != review.withdrawn.end())
      held.Update([&](Row& row) { Judge::Withdraw(why->second, row); });
  }
  for (const Pair& trouble : source.troubles) {
    held_.emplace_back(Row{trouble.labels, context_.judge.Decide(trouble).judgement, {}, {}, kNobody});
  }
  Tracing tracing = dumpdiff::Trace(review.flow, held_, [&] { kin_.Reconsider(source, held_); });
  review = {};
  context_.judge.Waive(held_, tracing);
  source.Describe(tracing, held_);
  summary_.causes = std::move(tracing.causes);
  cause_ids_ = std::move(tracing.ids);
}

void RunCollector::AddPortraits(Source& source, const std::vector<const HeldRow*>& examples) {
  for (Cause& cause : summary_.causes) cause.run = Printable(name_);
  tbb::parallel_for(size_t{0}, std::min(examples.size(), kMostCausesPictured), [&](size_t i) {
    const StageClock::Scope explaining(context_.clock, Stage::kExplain);
    const Row example = examples[i]->Unpack();
    const std::optional<TensorPair> pair = source.Reload(example);
    if (!pair || pair->golden.view.shape != pair->tested.view.shape) return;
    Portrait portrait = MakePortrait(pair->golden.view, pair->tested.view, example.first_offender);
    portrait.worst = WorstElementsOf(example, *pair);
    portrait.corner = pair->corner;
    for (const Patch& patch : example.diagnosis.where) {
      Shape& numbers = portrait.where.emplace_back();
      for (const AxisRange& range : patch) numbers.insert(numbers.end(), {range.begin, range.end, range.step});
    }
    summary_.causes[i].portrait = std::make_shared<Portrait>(std::move(portrait));
  });
}

void RunCollector::AddWorstElements(Source& source) {
  if (summary_.rows != std::ssize(summary_.close_ups)) summary_.close_ups = {};
  for (size_t i = 0; i < held_.size() && !summary_.close_ups.empty(); ++i) {
    const Row row = held_[i].Unpack();
    const auto close_up = std::ranges::find(summary_.close_ups, Printable(row.name), &RowCloseUp::name);
    if (!row.IsWrong() || !row.compared || !IsShown(row) || close_up == summary_.close_ups.end()) continue;
    const auto cause = std::ranges::find(summary_.causes, close_up->name, &Cause::first);
    if (cause != summary_.causes.end() && cause->portrait) {
      close_up->worst = cause->portrait->worst;
    } else if (const std::optional<TensorPair> pair = source.Reload(row);
               pair && pair->golden.view.shape == pair->tested.view.shape) {
      close_up->worst = WorstElementsOf(row, *pair);
    }
  }
}

void RunCollector::ClassifyAndEmit(Rows& rows, const HeldRow* held, std::optional<RowCodes> codes) {
  Row& row = rows.front();
  if (!IsShown(row)) return rows.pop_front();
  static_cast<RowChange&>(row) = tracker_.Classify(row, codes);
  if (held != nullptr) causes_->Count(row, *held);
  summary_.Add(row);
  for (const RowSink* sink : options_.sinks) sink->Note(row, summary_);
  page_.rows.splice(page_.rows.end(), rows, rows.begin());
  if (page_.rows.size() == kPageRows) EndPage();
}

}  // namespace dumpdiff
