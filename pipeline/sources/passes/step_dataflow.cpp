#include "pipeline/sources/passes/value_changes.h"

#include <algorithm>
#include <map>

namespace dumpdiff {
namespace {

// The index names only the last write to a tensor, and none across calls. This finds the others.
class TensorWrites {
 public:
  TensorWrites(const Phase& phase, std::span<const ValueChange> changes) : phase_(phase), changes_(changes) {}

  std::vector<size_t> SourcesOf(const Operation& operation) const {
    std::vector<size_t> sources;
    for (const size_t input : operation.inputs) {
      if (input != kNoOperation) sources.push_back(input);
      if (input != kNoOperation && !phase_.operations[input].WritesIntoTensor()) continue;
      const int64_t named = input == kNoOperation ? phase_.TensorReadBy(operation) : TensorOf(phase_.operations[input]);
      AddWritesReadBy(operation, named == kNoMagic ? operation.input_raw_magic : named, sources);
    }
    if (operation.saved == Saved::kTensorSoFar) AddWritesReadBy(operation, TensorOf(operation), sources);
    return sources;
  }

  void Note(size_t operation) {
    const Operation& one = phase_.operations[operation];
    if (!one.HasValues() || (!one.WritesIntoTensor() && !one.readers.empty())) return;
    std::vector<size_t>& writes = writes_[{one.part, TensorOf(one)}];
    if (one.saved == Saved::kTensorSoFar) writes.clear();  // it holds what they wrote
    writes.push_back(operation);
  }

 private:
  int64_t TensorOf(const Operation& writer) const {
    const int64_t tensor = phase_.TensorWrittenBy(writer);
    return tensor == kNoMagic ? writer.raw_magic : tensor;
  }

  // Adds the writes that `reader` sees. It stops at the first changed one, which is enough to inherit from.
  void AddWritesReadBy(const Operation& reader, int64_t tensor, std::vector<size_t>& sources) const {
    const auto writes = writes_.find({reader.part, tensor});
    if (writes == writes_.end()) return;
    for (const size_t write : writes->second) {
      const Operation& writer = phase_.operations[write];
      const bool has_boxes = writer.saved == Saved::kTileInTensor && reader.OnlyReads() &&
                             reader.copy_offset.size() == writer.copy_offset.size();
      if (has_boxes && !Overlap(writer.Region(), {reader.copy_offset, reader.valid.extent})) continue;
      sources.push_back(write);
      if (changes_[write] == ValueChange::kBeyondTolerance) return;
    }
  }

  const Phase& phase_;
  std::span<const ValueChange> changes_;
  std::map<std::pair<size_t, int64_t>, std::vector<size_t>> writes_;  // by part and raw tensor
};

}  // namespace

void AddStepToDataflow(const PassStep& step, std::span<const ValueChange> changes, std::span<const size_t> items,
                       Dataflow& flow) {
  const Phase& phase = *step.after.phase;
  TensorWrites tensors(phase, changes);
  // Within one run, each part starts from the tensor graph's values. Between two, a change crosses parts unseen.
  const bool parts_are_apart = step.before.saved == step.after.saved;
  std::set<size_t> changed_parts;
  for (size_t i = 0; i < phase.operations.size(); ++i) {
    if (changes[i] == ValueChange::kNone || items[i] == kNobody) continue;
    const Operation& operation = phase.operations[i];
    Write write{items[i]};
    write.unseen_sources = {flow.writer_groups.size()};
    std::vector<size_t>& writers = flow.writer_groups.emplace_back();
    for (const size_t source : tensors.SourcesOf(operation)) writers.push_back(items[source]);
    // A change within the tolerance has no role, but passes a larger one on, as a value that was not compared does.
    const bool changed = changes[i] == ValueChange::kBeyondTolerance;
    flow.values[write.value] = {.state = changed ? ValueState::kWrong : ValueState::kNotCompared, .time = write.value};
    const bool follows_a_change = changed && !changed_parts.insert(parts_are_apart ? operation.part : 0).second;
    write.writer_unknown = follows_a_change && std::ranges::count(operation.inputs, kNoOperation) > 0;
    flow.steps.push_back({{}, {std::move(write)}});
    tensors.Note(i);
  }
}

}  // namespace dumpdiff
