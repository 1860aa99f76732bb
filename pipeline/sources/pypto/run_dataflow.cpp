#include "pipeline/sources/pypto/run_dataflow.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <cmath>

#include "pipeline/sources/pypto/task_order.h"
#include "pipeline/sources/pypto/write_history.h"

namespace dumpdiff {
namespace {

std::vector<size_t> ItemsOf(const std::vector<Piece>& pieces) {
  std::vector<size_t> items(pieces.size());
  std::ranges::transform(pieces, items.begin(), &Piece::item);
  return items;
}

class DeviceReplay {
 public:
  DeviceReplay(const DumpedRun& run, std::span<const TileRecord> of_device, Dataflow& flow)
      : run_(run),
        flow_(flow),
        records_(run.records),
        history_(records_, of_device),
        absent_(run.inputs.catalog ? *run.inputs.catalog : no_goldens_, of_device) {
    for (const MergedTensor& tensor : run.merged) {
      if (!tensor.is_running || tensor.state == ValueState::kNotCompared) continue;
      for (const size_t item : tensor.items) {
        if (records_[item].IsRunning()) sums_[item] = &tensor;
      }
    }
  }

  // `task` lists its inputs before its outputs.
  Step StepOf(std::span<const size_t> task) {
    Step step;
    for (const size_t item : task) {
      const TileRecord& tile = records_[item];
      if (tile.state != ValueState::kIdentical) {
        tile.output ? step.writes.push_back(WriteOf(item, task)) : step.reads.push_back(ReadOf(item));
      }
      if (!tile.output) continue;
      if (tile.IsRunning()) last_addends_[item] = LastCompleter(item, history_.ProducersOf(tile));
      history_.Write(item);
      unseen_groups_.erase(tile.raw_magic);
    }
    return step;
  }

 private:
  // The judged sum that a running output adds to, or null.
  const MergedTensor* SumOf(size_t item) const {
    const auto found = sums_.find(item);
    return found == sums_.end() ? nullptr : found->second;
  }

  // The output after which the memory of all `pieces`, and of `first`, was complete. Of a sum, that is its last addend.
  size_t LastCompleter(size_t first, const std::vector<Piece>& pieces) const {
    for (const Piece& piece : pieces) {
      const auto addend = last_addends_.find(piece.item);
      const size_t other = addend == last_addends_.end() ? piece.item : addend->second;
      if (first == kNobody || records_[other].time_stamp > records_[first].time_stamp) first = other;
    }
    return first;
  }

  // No element that the producer wrote is further than this from its golden.
  float ErrorBoundOf(size_t producer) const {
    if (const MergedTensor* sum = SumOf(producer)) return sum->largest_error;
    return records_[producer].state == ValueState::kNotCompared ? HUGE_VALF : records_[producer].errors.largest;
  }

  // The producers whose values the input does not hold. Their goldens may be of another type than its own, so errors
  // must differ by more than rounding.
  std::vector<Piece> ChangedInMemory(const TileRecord& input, const std::vector<Piece>& producers, bool covered) const {
    Box first_wrong{CoordinatesOf(input.errors.first_index, input.box.extent), Shape(input.box.extent.size(), 1)};
    for (size_t axis = 0; axis < input.box.offset.size(); ++axis) first_wrong.offset[axis] += input.box.offset[axis];
    float largest = 0;
    for (const Piece& piece : producers) {
      const TileRecord& producer = records_[piece.item];
      const bool same_tile = producer.layout == input.layout && producer.box == input.box && piece.box == input.box;
      if (same_tile && !producer.IsRunning() && producer.fingerprint.DiffersFrom(input.fingerprint)) return {piece};
      if (Contains(piece.box, first_wrong) && input.errors.first > 2 * ErrorBoundOf(piece.item)) return {piece};
      largest = std::max(largest, ErrorBoundOf(piece.item));
    }
    return covered && input.errors.largest > 2 * largest ? producers : std::vector<Piece>();
  }

  Read ReadOf(size_t item) const {
    const TileRecord& input = records_[item];
    const std::vector<Piece> producers = history_.ProducersOf(input);
    Read read{item, ItemsOf(producers)};
    if (input.state < ValueState::kOutliers) return read;
    int64_t unwritten = ElementCount(input.box.extent);
    for (const Piece& piece : producers) unwritten -= ElementCount(piece.box.extent);
    read.partly_unwritten = unwritten > 0;
    read.writer_unknown = absent_.HasLaterWriter(input, producers, records_);
    const size_t last = LastCompleter(kNobody, ChangedInMemory(input, producers, unwritten == 0));
    read.changed_in_memory = last != kNobody;
    // A producer that was dumped after the input shows that the right values did arrive, only later.
    if (last != kNobody && records_[last].time_stamp > input.time_stamp) read.late_writer = last;
    return read;
  }

  size_t GroupOfWriters(const Golden& input) {
    const Box box{{input.offset.begin(), input.offset.end()}, input.ValidShape()};
    const auto [entry, added] = unseen_groups_[input.raw_magic].try_emplace(box, flow_.writer_groups.size());
    if (added) flow_.writer_groups.push_back(ItemsOf(history_.ProducersOf(input)));
    return entry->second;
  }

  Write WriteOf(size_t item, std::span<const size_t> task) {
    const TileRecord& output = records_[item];
    Write write{item};
    if (output.state == ValueState::kRight || output.golden == nullptr) return write;
    for (const Golden* absent : absent_.InputsBefore(*output.golden)) {
      const auto is_dumped = [&](size_t other) {
        const TileRecord& input = records_[other];
        return !input.output && input.raw_magic == absent->raw_magic &&
               std::ranges::equal(input.box.offset, absent->offset);
      };
      if (std::ranges::any_of(task, is_dumped)) continue;  // a leaf may copy one tile twice
      write.input_unseen = true;
      write.unseen_sources.push_back(GroupOfWriters(*absent));
    }
    if (const MergedTensor* sum = SumOf(item)) {
      write.sum = run_.ItemOf(*sum);
      write.earlier_addends = ItemsOf(history_.ProducersOf(output));
    }
    return write;
  }

  const DumpedRun& run_;
  Dataflow& flow_;
  const std::vector<TileRecord>& records_;
  WriteHistory history_;
  GoldenCatalog no_goldens_;
  AbsentOperands absent_;
  std::unordered_map<size_t, const MergedTensor*> sums_;              // by running output
  std::unordered_map<size_t, size_t> last_addends_;                   // likewise
  std::unordered_map<int32_t, std::map<Box, size_t>> unseen_groups_;  // by raw magic, until that is written again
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
    std::optional<DeviceReplay> replay;
    tbb::parallel_invoke([&] { replay.emplace(run, std::span(run.records).subspan(begin, end - begin), flow); },
                         [&] { order = OrderTasks(run.inputs, run.records, begin, end); });
    if (order.graph != nullptr) graphed_devices.insert(listing.DeviceOf(begin));
    for (const ReplayedTask& task : order.tasks) {
      if (Step step = replay->StepOf(task); !step.reads.empty() || !step.writes.empty())
        flow.steps.push_back(std::move(step));
    }
  }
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
