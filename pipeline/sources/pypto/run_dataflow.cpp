#include "pipeline/sources/pypto/run_dataflow.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>

#include "pipeline/model/parallel_parts.h"
#include "pipeline/sources/pypto/memory_replay.h"
#include "pipeline/sources/pypto/task_order.h"

namespace dumpdiff {
namespace {

constexpr size_t kTasksInAPart = 256;

// With the values alone.
Step StepOf(std::span<const TileRecord> records, const ReplayedTask& task) {
  Step step;
  for (const size_t item : task) {
    if (records[item].state == ValueState::kIdentical) continue;
    records[item].output ? step.writes.push_back({item}) : step.reads.push_back({item});
  }
  return step;
}

// Deals the accesses of a device's tasks to lanes, so that all those of one address lie in one lane, in order.
class AccessLanes {
 public:
  static constexpr size_t kLanes = 256;

  AccessLanes(std::span<const TileRecord> records, const AbsentOperands& absent, Dataflow& flow)
      : records_(records), absent_(absent), flow_(flow) {}

  void Add(const ReplayedTask& task, Step& step) {
    Read* read = step.reads.data();
    Write* write = step.writes.data();
    for (const size_t item : task) {
      const TileRecord& tile = records_[item];
      const bool is_listed = tile.state != ValueState::kIdentical;
      std::vector<Access>& lane = lanes_[(tile.address * 0x9E3779B97F4A7C15 >> 32) % kLanes];
      if (!tile.output) {
        if (is_listed) lane.emplace_back(read++);
        continue;
      }
      if (is_listed && tile.state != ValueState::kRight) AddUnseenInputs(task, *write);
      lane.push_back(is_listed ? Access(write++) : UnlistedWrite{item});
      if (absent_.HasInputs()) last_written_[tile.raw_magic] = {&lane};
    }
  }

  std::span<const Access> operator[](size_t lane) const { return lanes_[lane]; }

 private:
  // A raw tensor, until it is written again.
  struct Written {
    std::vector<Access>* lane = nullptr;
    std::map<Box, size_t> groups;
  };

  void AddUnseenInputs(const ReplayedTask& task, Write& write) {
    const Golden* output = records_[write.value].golden;
    if (output == nullptr) return;
    for (const Golden* absent : absent_.InputsBefore(*output)) {
      const auto is_dumped = [&](size_t other) {
        const TileRecord& input = records_[other];
        return !input.output && input.raw_magic == absent->raw_magic &&
               std::ranges::equal(input.box.offset, absent->offset);
      };
      if (std::ranges::any_of(task, is_dumped)) continue;  // a leaf may copy one tile twice
      write.input_unseen = true;
      write.unseen_sources.push_back(GroupOfWriters(*absent));
    }
  }

  size_t GroupOfWriters(const Golden& input) {
    Written& written = last_written_[input.raw_magic];
    const Box box{{input.offset.begin(), input.offset.end()}, input.ValidShape()};
    const auto [entry, added] = written.groups.try_emplace(box, flow_.writer_groups.size());
    if (added) flow_.writer_groups.emplace_back();
    if (added && written.lane != nullptr) written.lane->emplace_back(UnseenRead{&input, entry->second});
    return entry->second;
  }

  std::span<const TileRecord> records_;
  const AbsentOperands& absent_;
  Dataflow& flow_;
  std::array<std::vector<Access>, kLanes> lanes_;
  std::unordered_map<int32_t, Written> last_written_;  // by raw magic
};

std::vector<Trait> TraitsOf(const TileRecord& output) {
  const Box& box = output.box;
  std::vector<Trait> traits = {{Trait::kOverhang, output.output->overhangs ? 1 : 0}};
  traits.reserve(2 + box.offset.size() + output.output->loops.size());
  for (size_t axis = 0; axis < box.offset.size(); ++axis) {
    traits.push_back({Trait::kOffset,
                      box.offset[axis],
                      {},
                      static_cast<uint16_t>(axis),
                      box.offset[axis] + box.extent[axis] == output.layout->shape[axis]});
  }
  for (const LoopValue& loop : output.output->loops) traits.push_back({Trait::kLoop, loop.value, loop.name});
  traits.push_back({Trait::kCore, output.core});
  return traits;
}

void AddValues(const DumpedRun& run, CauseSources& sources, Dataflow& flow) {
  std::map<std::pair<uint64_t, std::string>, uint32_t> sites;
  const auto site_of = [&](uint64_t kernel, size_t item) {
    const auto [entry, added] = sites.try_emplace({kernel, sources.IdSuffixOf(item)}, sites.size());
    if (added) flow.sites.push_back(entry->first.second);
    return entry->second;
  };
  std::unordered_set<uint64_t> doubtful_kernels;
  for (const TileRecord& tile : run.records) {
    if (tile.output && tile.state >= ValueState::kOutliers) doubtful_kernels.insert(tile.func_hash);
  }
  flow.values.reserve(run.Items());
  for (const TileRecord& tile : run.records) {
    Value value{tile.state, tile.symptom, 0, tile.time_stamp, tile.errors.largest_share, tile.errors.rms_share};
    if (tile.output && doubtful_kernels.contains(tile.func_hash)) value.traits = TraitsOf(tile);
    if (tile.state >= ValueState::kOutliers || !value.traits.empty())
      value.site = site_of(tile.func_hash, flow.values.size());
    flow.values.push_back(std::move(value));
  }
  for (const MergedTensor& tensor : run.merged) {
    flow.values.push_back(
        {tensor.state, tensor.symptom, site_of(tensor.header.func_hash, run.ItemOf(tensor)), tensor.header.time_stamp});
  }
}

void AddSteps(const DumpedRun& run, std::set<std::optional<int64_t>>& graphed_devices, Dataflow& flow) {
  const DumpListing& listing = run.inputs.listing;
  for (size_t begin = 0, end = 0; begin < listing.Size(); begin = end) {
    while (end < listing.Size() && listing.DeviceOf(end) == listing.DeviceOf(begin)) ++end;
    TaskOrder order;
    std::optional<DeviceFacts> facts;
    tbb::parallel_invoke([&] { facts.emplace(run, std::span(run.records).subspan(begin, end - begin)); },
                         [&] { order = OrderTasks(run.inputs, run.records, begin, end); });
    if (order.graph != nullptr) graphed_devices.insert(listing.DeviceOf(begin));
    const std::vector<ReplayedTask>& tasks = order.tasks;
    flow.steps.resize(flow.steps.size() + tasks.size());
    const std::span steps = std::span(flow.steps).last(tasks.size());
    ForEachInParallel(tasks.size(), kTasksInAPart, [&](size_t i) { steps[i] = StepOf(run.records, tasks[i]); });
    AccessLanes lanes(run.records, facts->absent, flow);
    for (size_t i = 0; i < tasks.size(); ++i) lanes.Add(tasks[i], steps[i]);
    ForEachInParallel(AccessLanes::kLanes, 1, [&](size_t lane) {
      if (!lanes[lane].empty()) ReplayMemory(run, *facts, lanes[lane], flow.writer_groups);
    });
  }
  std::erase_if(flow.steps, [](const Step& step) { return step.reads.empty() && step.writes.empty(); });
}

}  // namespace

Dataflow DataflowOf(const DumpedRun& run, CauseSources& sources, std::set<std::optional<int64_t>>& graphed_devices) {
  Dataflow flow;
  tbb::parallel_invoke([&] { AddValues(run, sources, flow); }, [&] { AddSteps(run, graphed_devices, flow); });
  for (const MergedTensor& tensor : run.merged) {
    flow.wholes.push_back({run.ItemOf(tensor), tensor.is_running ? tensor.items : tensor.wrong_items});
  }
  return flow;
}

}  // namespace dumpdiff
