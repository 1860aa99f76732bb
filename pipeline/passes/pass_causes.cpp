#include "pipeline/passes/pass_causes.h"

#include <algorithm>
#include <unordered_map>

#include "formats/text/strings.h"
#include "pipeline/passes/operation_lines.h"
#include "pipeline/pypto/line_ranking.h"

namespace dumpdiff {
namespace {

// Follows changed values through the operations of one phase, in their order.
class ChangeFlow {
 public:
  explicit ChangeFlow(const Phase& phase) : phase_(phase) {}

  // The operation at which a change began that this one reads, if there is any.
  size_t RootReadBy(const Operation& operation) const {
    for (const size_t input : operation.inputs) {
      if (const auto root = roots_.find(input); root != roots_.end()) return root->second;
      // The index names only the last write to a tensor, and none across calls.
      const bool is_shared = input == kNoOperation || phase_.operations[input].WritesIntoTensor();
      if (const size_t root = is_shared ? RootInTensor(operation, input) : kNoOperation; root != kNoOperation)
        return root;
    }
    if (operation.saved != Saved::kTensorSoFar) return kNoOperation;
    const auto earlier = writes_.find({operation.part, TensorOf(operation)});
    return earlier == writes_.end() ? kNoOperation : roots_.at(earlier->second.front());
  }

  void Spread(size_t operation, size_t root) {
    roots_[operation] = root;
    const Operation& one = phase_.operations[operation];
    if (one.WritesIntoTensor() || one.readers.empty()) writes_[{one.part, TensorOf(one)}].push_back(operation);
  }

 private:
  int64_t TensorOf(const Operation& writer) const {
    const int64_t tensor = phase_.TensorWrittenBy(writer);
    return tensor == kNoMagic ? writer.raw_magic : tensor;
  }

  size_t RootInTensor(const Operation& reader, size_t input) const {
    const int64_t named = input == kNoOperation ? phase_.TensorReadBy(reader) : TensorOf(phase_.operations[input]);
    const auto writes = writes_.find({reader.part, named == kNoMagic ? reader.input_raw_magic : named});
    if (writes == writes_.end()) return kNoOperation;
    const auto is_read = [&](size_t write) {
      const Operation& writer = phase_.operations[write];
      return writer.saved != Saved::kTileInTensor || !reader.OnlyReads() ||
             reader.copy_offset.size() != writer.copy_offset.size() ||
             Overlap(writer.Region(), {reader.copy_offset, reader.valid.extent});
    };
    const auto write = std::ranges::find_if(writes->second, is_read);
    return write == writes->second.end() ? kNoOperation : roots_.at(*write);
  }

  const Phase& phase_;
  std::unordered_map<size_t, size_t> roots_;
  std::map<std::pair<size_t, int64_t>, std::vector<size_t>> writes_;  // changed ones, by part and raw tensor
};

class CauseMaker {
 public:
  CauseMaker(const PassStep& step, const Program* program, std::vector<Cause>& causes)
      : step_(step), program_(program), causes_(causes) {
    if (program != nullptr) lines_.emplace(*program, step.after);
  }

  // One cause for each pass, opcode, line and symptom.
  std::string IdOfCauseAt(size_t operation, const Row& row) {
    const Phase& phase = *step_.after.phase;
    const Operation& one = phase.operations[operation];
    const std::vector<SourceLine> lines = lines_ ? lines_->Of(operation) : std::vector<SourceLine>();
    std::string id = Printable(fmt::format("{}-{}-{}", CauseIdOf(row), phase.pass, one.opcode));
    if (!lines.empty()) {
      if (!usual_file_) usual_file_ = lines.front().file;
      id += LineSuffix(*program_, {lines.begin(), lines.end()}, usual_file_);
    }
    if (!ids_.insert(id).second) return id;
    Cause& cause = causes_.emplace_back(CauseAt(row));
    cause.id = id;
    cause.opcode = Printable(one.opcode);
    const std::string& since = step_.before.phase->name;
    cause.traits = {
        Printable(since == phase.name ? "in " + since : fmt::format("between {} and {}", since, phase.name))};
    for (const SourceLine line : lines) cause.source.push_back(Printable(program_->TextOf(line)));
    return id;
  }

 private:
  const PassStep& step_;
  const Program* program_;
  std::vector<Cause>& causes_;
  std::optional<OperationLines> lines_;
  std::optional<uint32_t> usual_file_;
  std::set<std::string> ids_;
};

}  // namespace

void TraceStep(const PassStep& step, const StepChanges& changes, const Program* program, std::vector<Cause>& causes) {
  const Phase& phase = *step.after.phase;
  ChangeFlow flow(phase);
  CauseMaker maker(step, program, causes);
  // Within one run, each part starts from the tensor graph's values. Between two, a change crosses parts unseen.
  const bool parts_are_apart = step.before.saved == step.after.saved;
  std::set<size_t> changed_parts;
  for (size_t i = 0; i < phase.operations.size(); ++i) {
    if (changes.values[i] == ValueChange::kNone) continue;
    const Operation& operation = phase.operations[i];
    size_t root = flow.RootReadBy(operation);
    if (const auto changed = changes.rows.find(i); changed != changes.rows.end()) {
      Row& row = *changed->second;
      const bool is_first = changed_parts.insert(parts_are_apart ? operation.part : 0).second;
      if (root == kNoOperation) {
        const bool reads_from_outside = std::ranges::count(operation.inputs, kNoOperation) > 0;
        row.role = reads_from_outside && !is_first ? Role::kUnknown : Role::kOrigin;
        row.cause = maker.IdOfCauseAt(i, row);
        root = i;
      } else {
        row.role = Role::kInherited;
        row.cause = changes.rows.at(root)->cause;
      }
    }
    if (root != kNoOperation) flow.Spread(i, root);
  }
}

}  // namespace dumpdiff
