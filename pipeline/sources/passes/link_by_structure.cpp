#include <algorithm>
#include <unordered_set>

#include "pipeline/sources/passes/link_rules.h"

namespace dumpdiff {
namespace {

// What an operation looks like, whatever its numbers are.
auto LookOf(const Operation& operation) {
  return std::tuple(operation.opcode, operation.io_flag, operation.valid.extent, operation.copy_offset,
                    operation.input_shape, operation.inputs.size());
}

class Spreader {
 public:
  explicit Spreader(const PartLinks& part) : part_(part) {
    for (const size_t later : part.after_part) {
      if (part.links[later].same_operation) todo_.push_back(later);
    }
  }

  void Spread() {
    while (!todo_.empty()) {
      const size_t later = todo_.back();
      todo_.pop_back();
      const Link& link = part_.links[later];
      if (LookOf(part_.After(later)) == LookOf(part_.Before(link.before))) FollowInputs(later, link);
      FollowReaders(later, link);
    }
  }

  // Pairs the calls that touch no tile of their own, and so cannot be told by their operands.
  void GuessAmongTheRest() {
    std::unordered_set<size_t> taken;
    std::vector<size_t> later;
    for (const size_t number : part_.after_part) {
      if (part_.links[number].same_operation) taken.insert(part_.links[number].before);
      if (part_.IsOpen(number)) later.push_back(number);
    }
    std::vector<size_t> earlier;
    std::ranges::copy_if(part_.before_part, std::back_inserter(earlier),
                         [&](size_t one) { return !taken.contains(one); });
    const auto look = [](const Operation& one) { return std::optional(LookOf(one)); };
    ForUniqueKeys(GroupBy(part_.after, later, look), GroupBy(part_.before, earlier, look),
                  [&](size_t a, size_t b) { Join(a, b, true); });
  }

 private:
  void Join(size_t later, size_t earlier, bool inferred) {
    if (part_.IsOpen(later) && part_.SetSameOperation(later, earlier, inferred)) todo_.push_back(later);
  }

  void FollowInputs(size_t later, const Link& link) {
    for (size_t input = 0; input < part_.After(later).inputs.size(); ++input) {
      const size_t a = part_.After(later).inputs[input];
      const size_t b = part_.Before(link.before).inputs[input];
      if (a == kNoOperation || b == kNoOperation || part_.After(a).opcode != part_.Before(b).opcode) continue;
      // Of several writes to a tensor the input names the last, which need not be the same one in both phases.
      const Operation& writer = part_.Before(b);
      const bool is_known = !writer.WritesIntoTensor() ||
                            (writer.saved == Saved::kTileInTensor && writer.copy_offset == part_.After(a).copy_offset);
      if (is_known) Join(a, b, link.inferred);
    }
  }

  void FollowReaders(size_t later, const Link& link) {
    const auto readers_of = [](const Phase& phase, size_t writer) {
      return GroupBy(phase, phase.operations[writer].readers, [writer](const Operation& reader) {
        return std::optional(
            std::pair(std::ranges::find(reader.inputs, writer) - reader.inputs.begin(), LookOf(reader)));
      });
    };
    if (std::ranges::none_of(part_.After(later).readers, [&](size_t reader) { return part_.IsOpen(reader); })) return;
    ForUniqueKeys(readers_of(part_.after, later), readers_of(part_.before, link.before),
                  [&](size_t a, size_t b) { Join(a, b, link.inferred); });
  }

  const PartLinks& part_;
  std::vector<size_t> todo_;
};

}  // namespace

void RelinkArguments(const PartLinks& part) {
  std::vector<std::pair<size_t, Link>> by_number;
  for (const size_t later : part.after_part) {
    const Operation& one = part.After(later);
    const bool reads_input =
        one.inputs.size() == 1 && one.inputs[0] == kNoOperation && OpcodeFamily(one.opcode) == "VIEW";
    const bool writes_output = one.saved == Saved::kTileInTensor && one.readers.empty();
    if (reads_input || writes_output) by_number.emplace_back(later, std::exchange(part.links[later], {}));
  }
  Spreader(part).Spread();
  for (auto& [later, link] : by_number) {
    if (!part.links[later]) part.links[later] = std::move(link);
  }
}

void LinkByStructure(const PartLinks& part) {
  if (part.after.form != GraphForm::kLeaves || part.before.form == GraphForm::kTensors) return;
  Spreader spreader(part);
  spreader.Spread();
  spreader.GuessAmongTheRest();
  spreader.Spread();
}

}  // namespace dumpdiff
