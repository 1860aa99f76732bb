#include "pipeline/engine/flow.h"

#include <tbb/flow_graph.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <stdexcept>

#include "formats/core/made_by.h"
#include "pipeline/engine/read_ahead.h"
#include "pipeline/engine/run_collector.h"

namespace dumpdiff {
namespace {

namespace flow = tbb::flow;

// A batch reads about this much, or up to four times as much in a long run of small items. So the limiter's count of
// batches is a limit on the bytes in flight.
constexpr uint64_t kBatchBytes = uint64_t{4} << 20;
constexpr size_t kBatchesInFlightPerThread = 8;
constexpr size_t kMostBatchesAhead = 16;
constexpr size_t kMostRunsInFlight = 64;

struct ActiveRun {
  size_t number = 0;
  std::shared_ptr<Source> source;  // a thread that reads ahead may hold it a little longer
  std::string name;
  Plan plan;
  std::optional<RunCollector> collector;
  RunSummary summary;
};

struct Batch {
  size_t number = 0;
  std::shared_ptr<ActiveRun> run;
  size_t begin = 0;
  size_t end = 0;
  std::shared_ptr<ReadAhead::Items> items;  // from its announcement until it is compared
  PreparedRows rows;
  std::vector<Page> pages;
  std::vector<EncodedPage> encoded;  // by page, then by sink

  bool EndsRun() const { return end == run->plan.items; }
};

using RunPointer = std::shared_ptr<ActiveRun>;
using BatchPointer = std::shared_ptr<Batch>;
using CutNode = flow::multifunction_node<RunPointer, std::tuple<BatchPointer>>;
using BatchNode = flow::function_node<BatchPointer, BatchPointer>;

// A step that waits for a parallel loop of its own must not take up another step meanwhile.
using tbb::this_task_arena::isolate;

// An exception cancels the graph. That must not reach the loops inside other steps, which would end early without a
// sign, and leave their step to go on with half of its data.
template <typename Step>
void RunToItsEnd(const Step& step) {
  tbb::task_group_context own(tbb::task_group_context::isolated);
  tbb::task_group(own).run_and_wait(step);
}

size_t ItemsInUsualBatch(const Plan& plan) { return std::max<size_t>(kBatchBytes / (plan.bytes_per_item + 1), 1); }

// Handing a batch on costs as much as a small item, but the threads end together only if each has many batches.
size_t ItemsInBatch(const Plan& plan, size_t threads) {
  constexpr size_t kBatchesForEachThread = 32;
  const size_t usual = ItemsInUsualBatch(plan);
  if (const bool are_large = usual < 16; are_large) return usual;
  return std::clamp(plan.items / (kBatchesForEachThread * threads), std::min<size_t>(usual, 32),
                    std::min<size_t>(4 * usual, 128));
}

class FlowSteps {
 public:
  FlowSteps(Sources sources, const FlowContext& context, const FlowOptions& options, size_t threads)
      : sources_(std::move(sources)),
        context_(context),
        options_(options),
        threads_(threads),
        batches_ahead_(std::min(kBatchesInFlightPerThread * threads, kMostBatchesAhead)),
        read_ahead_(batches_ahead_ * kBatchBytes / 2, threads) {}

  RunPointer List(size_t number) {
    auto run = std::make_shared<ActiveRun>(ActiveRun{number, std::move(sources_[number])});
    run->name = run->source->findings.name;
    run->source->context = &context_;
    const Status listed = isolate([&] {
      if (run->source->before_listing) run->source->before_listing(*run->source);
      return run->source->List();
    });
    if (listed) return run;
    if (!options_.survives_broken_source) throw Refusal(listed.error());
    run->source = MakeOneRowSource(*run->source, {ObstacleKind::kDamaged, listed.error().message});
    return run;
  }

  void Group(ActiveRun& run) const {
    run.plan = isolate([&] { return run.source->Group(); });
    run.collector.emplace(*run.source, run.plan, options_);
  }

  void Cut(const RunPointer& run, CutNode::output_ports_type& ports) {
    const size_t items = run->plan.items;
    const size_t step = ItemsInBatch(run->plan, threads_);
    std::vector<BatchPointer> batches;
    for (size_t begin = 0; begin == 0 || begin < items; begin += step)
      batches.push_back(std::make_shared<Batch>(Batch{batches_++, run, begin, std::min(begin + step, items)}));
    {
      const std::lock_guard lock(announcing_);
      unannounced_.insert(unannounced_.end(), batches.begin(), batches.end());
    }
    for (const BatchPointer& batch : batches) std::get<0>(ports).try_put(batch);
  }

  // One task takes an item from its files to its rows, so that its bytes stay in the cache.
  void MapToCompare(Batch& batch) const {
    // Of longer batches, fewer are fetched ahead.
    const size_t usual = ItemsInUsualBatch(batch.run->plan);
    AnnounceUpTo(batch.number + batches_ahead_ * usual / std::max(batch.end - batch.begin, usual));
    batch.rows.turns.reserve(batch.end - batch.begin);
    std::vector<Item> items;
    for (size_t number = batch.begin; number < batch.end; items.clear()) {
      const StageClock::Scope reading(context_.clock, Stage::kRead);
      read_ahead_.TakeSome(*batch.items, number, items);
      number += items.size();
      for (Item& item : items) {
        Rows rows = RowsOfItem(*batch.run, std::move(item), batch.rows.bytes_read);
        const StageClock::Scope formatting(context_.clock, Stage::kFormat);
        batch.run->collector->Prepare(std::move(rows), batch.rows);
      }
    }
    batch.items.reset();
  }

  void Order(Batch& batch) const {
    const StageClock::Scope ordering(context_.clock, Stage::kOrder);
    ActiveRun& run = *batch.run;
    for (size_t item = batch.begin; item < batch.end; ++item) run.source->Ordered(item);
    run.collector->Add(std::move(batch.rows));
    if (!batch.EndsRun()) batch.pages = run.collector->TakeFullPages();
  }

  void MergeAndTrace(Batch& batch) const {
    if (!batch.EndsRun()) return;
    const StageClock::Scope finishing(context_.clock, Stage::kFinishRun);
    ActiveRun& run = *batch.run;
    isolate([&] {
      std::vector<HeldRow> merged;
      uint64_t bytes_read = 0;
      const size_t end = batch.end + run.source->Merge();
      for (size_t item = batch.end; item < end; ++item) {
        for (const Row& row : RowsOfItem(run, {item}, bytes_read)) merged.emplace_back(row);
      }
      run.collector->Trace(*run.source, std::move(merged), bytes_read, [&] {
        batch.pages = run.collector->TakeFullPages();
        EncodePages(batch);
        batch.pages.clear();
      });
    });
  }

  void Encode(Batch& batch) const {
    if (!batch.EndsRun()) return EncodePages(batch);
    ActiveRun& run = *batch.run;
    isolate([&] {
      for (bool has_more = true; has_more; EncodePages(batch)) {
        const StageClock::Scope finishing(context_.clock, Stage::kFinishRun);
        has_more = run.collector->Release(*run.source);
        batch.pages = run.collector->TakeFullPages();
      }
    });
    const StageClock::Scope finishing(context_.clock, Stage::kFinishRun);
    run.summary = run.collector->TakeSummary();
    // The run's memory is freed here, so that the serial step after this one need not.
    run.collector.reset();
    run.source.reset();
  }

  void ShortenSummary(Batch& batch) const {
    if (!batch.EndsRun()) return;
    const StageClock::Scope reporting(context_.clock, Stage::kReport);
    for (RowSink* sink : options_.sinks) sink->Shorten(batch.run->summary);
  }

  void EncodeSummary(Batch& batch) const {
    if (!batch.EndsRun()) return;
    const StageClock::Scope formatting(context_.clock, Stage::kFormat);
    for (const RowSink* sink : options_.sinks) sink->EncodeSummary(batch.run->number, batch.run->summary);
  }

  void Write(const Batch& batch) {
    const StageClock::Scope writing(context_.clock, Stage::kWrite);
    const std::vector<RowSink*>& sinks = options_.sinks;
    for (size_t i = 0; i < batch.encoded.size(); ++i) sinks[i % sinks.size()]->Write(batch.encoded[i]);
    for (RowSink* sink : sinks) sink->Show({summaries_.size(), sources_.size(), batch.end, batch.run->plan.items});
    if (!batch.EndsRun()) return;
    for (RowSink* sink : sinks) sink->EndRun(batch.run->summary);
    summaries_.push_back(std::move(batch.run->summary));
  }

  std::vector<RunSummary> TakeSummaries() { return std::move(summaries_); }

 private:
  // This is no node of the graph, since no thread would be free to run it while all wait for files.
  void AnnounceUpTo(size_t last) const {
    const std::lock_guard lock(announcing_);
    for (; !unannounced_.empty() && unannounced_.front()->number <= last; unannounced_.pop_front()) {
      Batch& batch = *unannounced_.front();
      const ActiveRun& run = *batch.run;
      batch.items = std::make_shared<ReadAhead::Items>(run.source, batch.begin, batch.end, run.plan.bytes_per_item);
      read_ahead_.Announce(batch.items);
    }
  }

  void EncodePages(Batch& batch) const {
    const size_t sinks = options_.sinks.size();
    const size_t before = batch.encoded.size();
    batch.encoded.resize(before + batch.pages.size() * sinks);
    tbb::parallel_for(size_t{0}, batch.pages.size(), [&](size_t i) {
      const StageClock::Scope formatting(context_.clock, Stage::kFormat);
      const Page page = std::move(batch.pages[i]);
      for (size_t sink = 0; sink < sinks; ++sink)
        batch.encoded[before + i * sinks + sink] = options_.sinks[sink]->Encode(batch.run->name, page);
    });
  }

  Rows RowsOfItem(const ActiveRun& run, Item item, uint64_t& bytes_read) const {
    Source& source = *run.source;
    source.DecodeAndPair(item);
    source.AddExecTimes(item);
    Rows rows;
    for (Pair& pair : item.pairs) {
      pair.subject.run = run.collector->Names();
      Decision decision = context_.judge.Decide(pair);
      rows.emplace_back(MadeBy{[&] {
        return Row{std::move(pair.labels), std::move(decision.judgement), {}, {}, item.number};
      }});
      item.comparisons.push_back(std::move(decision.comparison));
    }
    source.Compared(item, rows);
    bytes_read += item.bytes_read;
    return rows;
  }

  Sources sources_;
  const FlowContext& context_;
  const FlowOptions& options_;
  size_t threads_;
  size_t batches_ = 0;
  std::vector<RunSummary> summaries_;
  mutable std::mutex announcing_;
  mutable std::deque<BatchPointer> unannounced_;
  size_t batches_ahead_;
  mutable ReadAhead read_ahead_;
};

template <typename First, typename Second, typename... Rest>
void Chain(First& first, Second& second, Rest&... rest) {
  flow::make_edge(first, second);
  if constexpr (sizeof...(rest) > 0) Chain(second, rest...);
}

}  // namespace

std::vector<RunSummary> RunFlow(Sources sources, const FlowContext& context, const FlowOptions& options) {
  const size_t runs = sources.size();
  const auto threads = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
  FlowSteps steps(std::move(sources), context, options, threads);
  const auto number_of = [](const auto& message) { return message->number; };
  const auto each = [&steps](void (FlowSteps::*step)(Batch&) const) {
    return [&steps, step](const BatchPointer& batch) {
      RunToItsEnd([&] { (steps.*step)(*batch); });
      return batch;
    };
  };

  flow::graph graph;
  flow::queue_node<size_t> waiting_runs(graph);
  flow::limiter_node<size_t> admit_run(graph, std::min(threads + 2, kMostRunsInFlight));
  flow::function_node<size_t, RunPointer> list(graph, flow::unlimited, [&](size_t number) {
    RunPointer run;
    RunToItsEnd([&] { run = steps.List(number); });
    return run;
  });
  flow::function_node<RunPointer, RunPointer> group(graph, flow::unlimited, [&](const RunPointer& run) {
    RunToItsEnd([&] { steps.Group(*run); });
    return run;
  });
  flow::sequencer_node<RunPointer> grouped(graph, number_of);
  CutNode cut(graph, flow::serial, [&](const RunPointer& run, auto& ports) { steps.Cut(run, ports); });
  flow::queue_node<BatchPointer> waiting_batches(graph);
  flow::limiter_node<BatchPointer> admit_batch(graph, kBatchesInFlightPerThread * threads);
  // This node has a queue, since in an unlimited one each thread takes its newest task and the oldest batch starves.
  BatchNode map_to_compare(graph, threads, each(&FlowSteps::MapToCompare));
  flow::sequencer_node<BatchPointer> compared(graph, number_of);
  BatchNode order(graph, flow::serial, each(&FlowSteps::Order));
  BatchNode merge_and_trace(graph, flow::unlimited, each(&FlowSteps::MergeAndTrace));
  // An encoded batch is small, so it makes room for another even while it waits behind a run that is being traced.
  BatchNode encode(graph, flow::unlimited, [&](const BatchPointer& batch) {
    RunToItsEnd([&] { steps.Encode(*batch); });
    admit_batch.decrementer().try_put({});
    return batch;
  });
  flow::sequencer_node<BatchPointer> encoded(graph, number_of);
  BatchNode shorten_summary(graph, flow::serial, each(&FlowSteps::ShortenSummary));
  BatchNode encode_summary(graph, flow::unlimited, each(&FlowSteps::EncodeSummary));
  flow::sequencer_node<BatchPointer> summarized(graph, number_of);
  flow::function_node<BatchPointer> write(graph, flow::serial, [&](const BatchPointer& batch) {
    RunToItsEnd([&] { steps.Write(*batch); });
    if (batch->EndsRun()) admit_run.decrementer().try_put({});
    return flow::continue_msg();
  });

  Chain(waiting_runs, admit_run, list, group, grouped, cut);
  Chain(flow::output_port<0>(cut), waiting_batches, admit_batch, map_to_compare, compared, order, merge_and_trace,
        encode, encoded, shorten_summary, encode_summary, summarized, write);
  for (size_t number = 0; number < runs; ++number) waiting_runs.try_put(number);
  graph.wait_for_all();
  std::vector<RunSummary> summaries = steps.TakeSummaries();
  if (summaries.size() != runs) throw std::logic_error("the flow graph stopped before every run was written");
  return summaries;
}

RunSummary RunFlow(std::unique_ptr<Source> source, const FlowContext& context, const FlowOptions& options) {
  Sources sources;
  sources.push_back(std::move(source));
  return std::move(RunFlow(std::move(sources), context, options).front());
}

}  // namespace dumpdiff
