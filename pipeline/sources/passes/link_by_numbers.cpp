#include <functional>

#include "pipeline/sources/passes/link_rules.h"

namespace dumpdiff {
namespace {

using TensorName = std::pair<int64_t, int64_t>;
using NameOfTensor = std::function<std::optional<TensorName>(const Operation&)>;

std::optional<TensorName> IfKnown(int64_t scope, int64_t magic) {
  return magic == kNoMagic ? std::nullopt : std::optional(TensorName(scope, magic));
}

// Where the region of `later` starts in the file of `earlier`, if both write the same tensor.
Shape StartIn(const Operation& earlier, const Operation& later, bool same_raw_tensor) {
  Shape start = later.Region().offset;
  if (start.size() != earlier.valid.offset.size() || start.size() != later.valid.offset.size()) return start;
  // A pass may move a tensor within its raw tensor, or into another.
  const bool has_moved = !same_raw_tensor || (earlier.valid.extent == later.valid.extent && later.call == kNoMagic) ||
                         (!later.SavesRawTensor() && earlier.valid.extent == later.valid.extent);
  for (size_t axis = 0; axis < start.size(); ++axis) {
    if (!later.SavesRawTensor()) start[axis] += later.valid.offset[axis];
    if (has_moved) start[axis] += earlier.valid.offset[axis] - later.valid.offset[axis];
    if (!earlier.SavesRawTensor()) start[axis] -= earlier.valid.offset[axis];
  }
  return start;
}

// Links what both phases write to a tensor of the same name. A tile is always compared with what its place held
// before, so a pass that moves it is found out.
class TensorLinker {
 public:
  TensorLinker(const PartLinks& part, const NameOfTensor& earlier_name)
      : part_(part),
        writers_(GroupBy(part.before, part.before_part, earlier_name)),
        tiles_(GroupBy(part.before, part.before_part, [&](const Operation& one) {
          const std::optional<TensorName> name = earlier_name(one);
          return name && one.WritesIntoTensor() ? std::optional(std::pair(*name, one.copy_offset)) : std::nullopt;
        })) {}

  void LinkAll(const NameOfTensor& later_name) const {
    for (const size_t later : part_.after_part) {
      const std::optional<TensorName> name = part_.IsOpen(later) ? later_name(part_.After(later)) : std::nullopt;
      const auto writers = name ? writers_.find(*name) : writers_.end();
      if (writers != writers_.end()) LinkOne(later, *name, writers->second.back());
    }
  }

 private:
  // `last` is the earlier write after which the tensor is complete.
  void LinkOne(size_t later, const TensorName& name, size_t last) const {
    const Operation& operation = part_.After(later);
    const Operation& complete = part_.Before(last);
    const int64_t raw = part_.after.TensorWrittenBy(operation);
    const Shape start = StartIn(complete, operation, raw != kNoMagic && raw == part_.before.TensorWrittenBy(complete));
    const auto tiles = operation.WritesIntoTensor() ? tiles_.find({name, operation.copy_offset}) : tiles_.end();
    bool linked = false;
    if (tiles != tiles_.end() && tiles->second.size() == 1) {
      linked = part_.SetSameOperation(later, tiles->second[0]);
    } else if (tiles != tiles_.end() && operation.saved == Saved::kTileInTensor) {
      return;  // The place is written several times, and other rules may tell which write this is.
    } else if (!operation.WritesIntoTensor() && operation.opcode == complete.opcode &&
               start == Shape(start.size(), 0)) {
      linked = part_.SetSameOperation(later, last);
    }
    if (!linked && !part_.Set(later, {.before = last, .start = start})) return;
    if (operation.WritesIntoTensor() && start == operation.Region().offset) part_.links[later].tensor = last;
  }

  const PartLinks& part_;
  std::map<TensorName, std::vector<size_t>> writers_;
  std::map<std::pair<TensorName, Shape>, std::vector<size_t>> tiles_;
};

// `call_of` gives the earlier call in which to look.
void LinkByOperationMagic(const PartLinks& part,
                          const std::function<std::optional<int64_t>(const Operation&)>& call_of) {
  const auto key = [](int64_t call, const Operation& one) {
    // In a leaf, only the caller's raw magic and the offset tell which tile a copy writes.
    const bool leaves_call = one.call != kNoMagic && one.WritesIntoTensor();
    return std::optional(std::tuple(call, one.op_magic, one.io_flag, OpcodeFamily(one.opcode),
                                    leaves_call ? one.call_raw_magic : kNoMagic,
                                    leaves_call ? one.copy_offset : Shape()));
  };
  ForUniqueKeys(GroupBy(part.after, part.after_part,
                        [&](const Operation& one) { return call_of(one) ? key(*call_of(one), one) : std::nullopt; }),
                GroupBy(part.before, part.before_part, [&](const Operation& one) { return key(one.call, one); }),
                [&](size_t later, size_t earlier) {
                  if (part.IsOpen(later)) part.SetSameOperation(later, earlier);
                });
}

// Late passes let many operations share a raw tensor in place, so of those only the writes into it are named by it.
void LinkWritesByRawMagic(const PartLinks& part) {
  const TensorLinker linker(part, [&](const Operation& one) {
    const bool names_it = one.WritesIntoTensor() || part.before.form == GraphForm::kTensors;
    return names_it ? IfKnown(CheckedElementCount(one.raw_shape).value_or(0), part.before.TensorWrittenBy(one))
                    : std::nullopt;
  });
  linker.LinkAll([&](const Operation& one) {
    return one.WritesIntoTensor()
               ? IfKnown(CheckedElementCount(one.raw_shape).value_or(0), part.after.TensorWrittenBy(one))
               : std::nullopt;
  });
}

// A tile that a kept operation computes lies in the raw tensor that it had in the tensor graph.
void LinkTilesOfKeptOperations(const PartLinks& part) {
  const auto key = [](const Operation& one) {
    return std::optional(std::pair(one.raw_magic, OpcodeFamily(one.opcode)));
  };
  const auto earlier = GroupBy(part.before, part.before_part, key);
  for (const size_t later : part.after_part) {
    const Operation& operation = part.After(later);
    const auto found = earlier.find(*key(operation));
    if (!part.IsOpen(later) || operation.WritesIntoTensor() || found == earlier.end() || found->second.size() > 1)
      continue;
    const Operation& whole = part.Before(found->second[0]);
    if (whole.raw_shape == operation.raw_shape && whole.saved == Saved::kOwnValues) {
      part.Set(later, {.before = found->second[0], .start = StartIn(whole, operation, true)});
    }
  }
}

void LinkReadsByRawMagic(const PartLinks& part) {
  const auto key_in = [](const Phase& phase) {
    return [&phase](const Operation& one) {
      const int64_t tensor = phase.TensorReadBy(one);
      return one.OnlyReads() && tensor != kNoMagic
                 ? std::optional(std::tuple(tensor, one.copy_offset, one.valid.extent))
                 : std::nullopt;
    };
  };
  ForUniqueKeys(GroupBy(part.after, part.after_part, key_in(part.after)),
                GroupBy(part.before, part.before_part, key_in(part.before)), [&](size_t later, size_t earlier) {
                  if (part.IsOpen(later)) part.SetSameOperation(later, earlier);
                });
}

void LinkWithinCalls(const PartLinks& part) {
  const std::map<int64_t, int64_t> calls = MapCalls(part);
  const auto call_of = [&](const Operation& one) {
    const auto found = calls.find(one.call);
    return found == calls.end() ? std::nullopt : std::optional(found->second);
  };
  LinkByOperationMagic(part, call_of);
  TensorLinker(part, [](const Operation& one) {
    return IfKnown(one.call, one.magic);
  }).LinkAll([&](const Operation& one) {
    return call_of(one) && !one.WritesIntoTensor() ? IfKnown(*call_of(one), one.magic) : std::nullopt;
  });
}

}  // namespace

void LinkByNumbers(const PartLinks& part) {
  const GraphForm from = part.before.form;
  const GraphForm to = part.after.form;
  if (to == GraphForm::kLeaves) {
    if (from == GraphForm::kLeaves) LinkWithinCalls(part);
    LinkWritesByRawMagic(part);
    return LinkReadsByRawMagic(part);
  }
  if (from != to) LinkTilesOfKeptOperations(part);
  const auto by_magic = [](const Operation& one) { return IfKnown(0, one.magic); };
  TensorLinker(part, by_magic).LinkAll([&](const Operation& one) {
    return from == to || one.WritesIntoTensor() ? by_magic(one) : std::nullopt;
  });
  LinkWritesByRawMagic(part);
  // ExpandFunction gives every operation a new magic.
  if (from == to) LinkByOperationMagic(part, [](const Operation& one) { return std::optional(one.call); });
  if (from == to && from == GraphForm::kTensors) LinkTilesOfKeptOperations(part);
}

}  // namespace dumpdiff
