#include "pipeline/sources/passes/value_changes.h"

#include <algorithm>
#include <map>

#include "pipeline/judge/box_index.h"

namespace dumpdiff {
namespace {

// The index names only the last write to a tensor, and none across calls. This finds the first of the others that has
// or passes on a change beyond the tolerance, which is enough to inherit from.
class TensorWrites {
 public:
  explicit TensorWrites(const Phase& phase) : phase_(phase), spoils_(phase.operations.size()) {}

  std::vector<size_t> SourcesOf(const Operation& operation) const {
    std::vector<size_t> sources;
    for (const size_t input : operation.inputs) {
      if (input != kNoOperation) sources.push_back(input);
      if (input != kNoOperation && !phase_.operations[input].WritesIntoTensor()) continue;
      const int64_t named = input == kNoOperation ? phase_.TensorReadBy(operation) : TensorOf(phase_.operations[input]);
      AddWriteReadBy(operation, named == kNoMagic ? operation.input_raw_magic : named, sources);
    }
    if (operation.saved == Saved::kTensorSoFar) AddWriteReadBy(operation, TensorOf(operation), sources);
    return sources;
  }

  void Note(size_t operation, bool is_changed, const std::vector<size_t>& sources) {
    spoils_[operation] = is_changed || std::ranges::any_of(sources, [&](size_t source) { return spoils_[source]; });
    const Operation& one = phase_.operations[operation];
    if (!one.HasValues() || (!one.WritesIntoTensor() && !one.readers.empty())) return;
    FirstWrites& writes = writes_[{one.part, TensorOf(one)}];
    if (one.saved == Saved::kTensorSoFar) writes = {};  // it holds what they wrote
    if (!spoils_[operation]) return;
    const bool is_tile = one.saved == Saved::kTileInTensor;
    writes.by_rank.try_emplace(is_tile ? one.copy_offset.size() : kNoRank, operation);
    if (is_tile && writes.tiles.Find(one.Region()) == nullptr) writes.tiles.Add({operation, one.Region()});
  }

 private:
  static constexpr size_t kNoRank = SIZE_MAX;  // of a write that is not known to have a box

  struct FirstWrites {
    std::map<size_t, size_t> by_rank;
    BoxIndex tiles;
  };

  int64_t TensorOf(const Operation& writer) const {
    const int64_t tensor = phase_.TensorWrittenBy(writer);
    return tensor == kNoMagic ? writer.raw_magic : tensor;
  }

  void AddWriteReadBy(const Operation& reader, int64_t tensor, std::vector<size_t>& sources) const {
    const auto writes = writes_.find({reader.part, tensor});
    if (writes == writes_.end()) return;
    size_t first = kNoOperation;
    for (const auto& [rank, write] : writes->second.by_rank) {
      if (!reader.OnlyReads() || rank != reader.copy_offset.size()) {
        first = std::min(first, write);
        continue;
      }
      for (const Piece* tile : writes->second.tiles.Overlapping({reader.copy_offset, reader.valid.extent}))
        first = std::min(first, tile->item);
    }
    if (first != kNoOperation) sources.push_back(first);
  }

  const Phase& phase_;
  std::vector<bool> spoils_;                                  // by operation
  std::map<std::pair<size_t, int64_t>, FirstWrites> writes_;  // by part and raw tensor
};

}  // namespace

void AddStepToDataflow(const PassStep& step, std::span<const ValueChange> changes, std::span<const size_t> items,
                       Dataflow& flow) {
  const Phase& phase = *step.after.phase;
  TensorWrites tensors(phase);
  // Within one run, each part starts from the tensor graph's values. Between two, a change crosses parts unseen.
  const bool parts_are_apart = step.before.saved == step.after.saved;
  std::set<size_t> changed_parts;
  for (size_t i = 0; i < phase.operations.size(); ++i) {
    if (changes[i] == ValueChange::kNone || items[i] == kNobody) continue;
    const Operation& operation = phase.operations[i];
    Write write{items[i]};
    write.unseen_sources = {flow.writer_groups.size()};
    std::vector<size_t>& writers = flow.writer_groups.emplace_back().writers;
    const std::vector<size_t> sources = tensors.SourcesOf(operation);
    for (const size_t source : sources) writers.push_back(items[source]);
    // A change within the tolerance has no role, but passes a larger one on, as a value that was not compared does.
    const bool changed = changes[i] == ValueChange::kBeyondTolerance;
    flow.values[write.value] = {.state = changed ? ValueState::kWrong : ValueState::kNotCompared, .time = write.value};
    const bool follows_a_change = changed && !changed_parts.insert(parts_are_apart ? operation.part : 0).second;
    write.writer_unknown = follows_a_change && std::ranges::count(operation.inputs, kNoOperation) > 0;
    flow.steps.push_back({{}, {std::move(write)}});
    tensors.Note(i, changed, sources);
  }
}

}  // namespace dumpdiff
