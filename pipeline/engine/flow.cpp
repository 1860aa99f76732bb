#include "pipeline/engine/flow.h"

#include <tbb/flow_graph.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <stdexcept>

#include "formats/io/zstd_frames.h"
#include "pipeline/engine/run_collector.h"
#include "pipeline/report/result_rows.h"

namespace dumpdiff {
namespace {

namespace flow = tbb::flow;

// A batch is sized to read about this much, so the limiter's count of batches is a limit on the bytes in flight.
constexpr uint64_t kBatchBytes = uint64_t{4} << 20;
constexpr size_t kMostItemsInBatch = 32;
constexpr size_t kBatchesInFlightPerThread = 8;
constexpr size_t kMostRunsInFlight = 64;

struct ActiveRun {
  size_t number = 0;
  std::unique_ptr<Source> source;
  Plan plan;
  RunSummary summary;
  std::optional<RunCollector> collector;
};

struct Batch {
  size_t number = 0;
  std::shared_ptr<ActiveRun> run;
  size_t begin = 0;
  size_t end = 0;
  uint64_t bytes_read = 0;
  std::vector<Row> rows;
  std::string mismatch_lines;
  std::vector<Page> pages;
  std::vector<Frames> frames;

  bool EndsRun() const { return end == run->plan.items; }
};

using RunPointer = std::shared_ptr<ActiveRun>;
using BatchPointer = std::shared_ptr<Batch>;
using CutNode = flow::multifunction_node<RunPointer, std::tuple<BatchPointer>>;
using WriteNode = flow::multifunction_node<BatchPointer, std::tuple<flow::continue_msg, flow::continue_msg>>;

class FlowSteps {
 public:
  FlowSteps(std::vector<std::unique_ptr<Source>> sources, const Judge& judge, const FlowSinks& sinks,
            BrokenSource broken, const Baseline* baseline)
      : sources_(std::move(sources)), judge_(judge), sinks_(sinks), broken_(broken), baseline_(baseline) {}

  RunPointer Prepare(size_t number) {
    auto run = std::make_shared<ActiveRun>();
    run->number = number;
    run->source = std::move(sources_[number]);
    run->summary.name = run->source->Name();
    const std::string identity = run->source->Identity();
    Result<Plan> plan = tbb::this_task_arena::isolate([&] { return run->source->Prepare(judge_, run->summary); });
    if (!plan) {
      if (broken_ == BrokenSource::kThrow) throw std::runtime_error(plan.error().message);
      run->source = MakeOneRowSource(run->summary.name, Verdict::kError, plan.error().message);
      plan = run->source->Prepare(judge_, run->summary);
    }
    run->plan = *plan;
    run->collector.emplace(judge_, identity, baseline_, plan->items, run->summary);
    return run;
  }

  void Cut(const RunPointer& run, CutNode::output_ports_type& ports) {
    const size_t items = run->plan.items;
    const size_t step = std::clamp<size_t>(kBatchBytes / (run->plan.bytes_per_item + 1), 1, kMostItemsInBatch);
    for (size_t begin = 0; begin == 0 || begin < items; begin += step) {
      std::get<0>(ports).try_put(std::make_shared<Batch>(Batch{batches_++, run, begin, std::min(begin + step, items)}));
    }
  }

  void Compare(Batch& batch) const {
    batch.rows.reserve(batch.end - batch.begin);
    for (size_t item = batch.begin; item < batch.end; ++item) {
      const StageClock::Scope reading(judge_.Clock(), Stage::kRead);
      const size_t first_row = batch.rows.size();
      batch.bytes_read += batch.run->source->Compare(item, judge_, batch.rows);
      for (size_t row = first_row; row < batch.rows.size(); ++row) batch.rows[row].item = item;
    }
    const StageClock::Scope formatting(judge_.Clock(), Stage::kFormat);
    for (Row& row : batch.rows) {
      batch.run->collector->BeginKey(row);
      if (judge_.Selects(row.name)) batch.mismatch_lines += TakeMismatchLines(batch.run->summary.name, row);
    }
  }

  void Collect(Batch& batch) const {
    const StageClock::Scope ordering(judge_.Clock(), Stage::kOrder);
    ActiveRun& run = *batch.run;
    for (size_t item = batch.begin; item < batch.end; ++item) run.source->Collect(item);
    run.summary.bytes_read += batch.bytes_read;
    run.collector->Add(std::move(batch.rows), batch.mismatch_lines);
    if (batch.EndsRun()) tbb::this_task_arena::isolate([&] { run.collector->Finish(*run.source); });
    batch.pages = run.collector->TakeFullPages();
  }

  void Format(Batch& batch) const {
    if (sinks_.write) {
      batch.frames.resize(batch.pages.size());
      tbb::parallel_for(size_t{0}, batch.pages.size(), [&](size_t i) {
        const StageClock::Scope formatting(judge_.Clock(), Stage::kFormat);
        const Page page = std::move(batch.pages[i]);
        const std::string lines = ResultLines(batch.run->summary.name, page.rows);
        const StageClock::Scope compressing(judge_.Clock(), Stage::kCompress);
        batch.frames[i] = {CompressFrame(lines), CompressFrame(page.mismatch_lines)};
      });
    }
    if (!batch.EndsRun()) return;
    // Freed here rather than in a serial step.
    batch.run->collector.reset();
    batch.run->source.reset();
  }

  void Write(const Batch& batch) {
    const StageClock::Scope writing(judge_.Clock(), Stage::kWrite);
    for (const Frames& frames : batch.frames) sinks_.write(frames);
    if (sinks_.progress) sinks_.progress({summaries_.size(), sources_.size(), batch.end, batch.run->plan.items});
    if (!batch.EndsRun()) return;
    if (sinks_.run_done) sinks_.run_done(batch.run->summary);
    summaries_.push_back(std::move(batch.run->summary));
  }

  std::vector<RunSummary> TakeSummaries() { return std::move(summaries_); }

 private:
  std::vector<std::unique_ptr<Source>> sources_;
  const Judge& judge_;
  const FlowSinks& sinks_;
  BrokenSource broken_;
  const Baseline* baseline_;
  size_t batches_ = 0;
  std::vector<RunSummary> summaries_;
};

}  // namespace

std::vector<RunSummary> RunFlow(std::vector<std::unique_ptr<Source>> sources, const Judge& judge,
                                const FlowSinks& sinks, BrokenSource broken, const Baseline* baseline) {
  const size_t runs = sources.size();
  const auto threads = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  FlowSteps steps(std::move(sources), judge, sinks, broken, baseline);
  const auto batch_number = [](const BatchPointer& batch) { return batch->number; };
  const auto batch_step = [&steps](void (FlowSteps::*step)(Batch&) const) {
    return [&steps, step](const BatchPointer& batch) {
      (steps.*step)(*batch);
      return batch;
    };
  };

  flow::graph graph;
  flow::queue_node<size_t> waiting_runs(graph);
  flow::limiter_node<size_t> admit_run(graph, std::min(threads + 2, kMostRunsInFlight));
  flow::function_node<size_t, RunPointer> prepare(graph, flow::unlimited, [&](size_t n) { return steps.Prepare(n); });
  flow::sequencer_node<RunPointer> prepared(graph, [](const RunPointer& run) { return run->number; });
  CutNode cut(graph, flow::serial, [&](const RunPointer& run, auto& ports) { steps.Cut(run, ports); });
  flow::queue_node<BatchPointer> waiting_batches(graph);
  flow::limiter_node<BatchPointer> admit_batch(graph, kBatchesInFlightPerThread * threads);
  // Queued, not unlimited: a thread takes its own newest task first, which would starve the oldest batch.
  flow::function_node<BatchPointer, BatchPointer> compare(graph, threads, batch_step(&FlowSteps::Compare));
  flow::sequencer_node<BatchPointer> compared(graph, batch_number);
  flow::function_node<BatchPointer, BatchPointer> collect(graph, flow::serial, batch_step(&FlowSteps::Collect));
  flow::function_node<BatchPointer, BatchPointer> format(graph, flow::unlimited, batch_step(&FlowSteps::Format));
  flow::sequencer_node<BatchPointer> formatted(graph, batch_number);
  WriteNode write(graph, flow::serial, [&](const BatchPointer& batch, auto& ports) {
    steps.Write(*batch);
    std::get<0>(ports).try_put({});
    if (batch->EndsRun()) std::get<1>(ports).try_put({});
  });

  flow::make_edge(waiting_runs, admit_run);
  flow::make_edge(admit_run, prepare);
  flow::make_edge(prepare, prepared);
  flow::make_edge(prepared, cut);
  flow::make_edge(flow::output_port<0>(cut), waiting_batches);
  flow::make_edge(waiting_batches, admit_batch);
  flow::make_edge(admit_batch, compare);
  flow::make_edge(compare, compared);
  flow::make_edge(compared, collect);
  flow::make_edge(collect, format);
  flow::make_edge(format, formatted);
  flow::make_edge(formatted, write);
  flow::make_edge(flow::output_port<0>(write), admit_batch.decrementer());
  flow::make_edge(flow::output_port<1>(write), admit_run.decrementer());

  for (size_t number = 0; number < runs; ++number) waiting_runs.try_put(number);
  graph.wait_for_all();
  std::vector<RunSummary> summaries = steps.TakeSummaries();
  if (summaries.size() != runs) throw std::logic_error("the flow graph stopped before every run was written");
  return summaries;
}

}  // namespace dumpdiff
