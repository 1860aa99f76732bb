#include <algorithm>

#include "pipeline/sources/passes/link_rules.h"

namespace dumpdiff {
namespace {

bool StartsAtZero(const Shape& offset) {
  return std::ranges::all_of(offset, [](int64_t entry) { return entry == 0; });
}

bool CopiesAll(const Operation& operation) {
  return operation.saved == Saved::kTileInTensor || operation.opcode == "UB_COPY_ND2NZ" ||
         operation.opcode == "REGISTER_COPY" || operation.opcode == "CONVERT";
}

// The tile that is assembled into a tensor held that part of it.
void LinkAssembledTiles(const PartLinks& part) {
  for (size_t i = part.after_part.size(); i-- > 0;) {
    const size_t later = part.after_part[i];
    const Operation& write = part.After(later);
    if (write.saved != Saved::kTileInTensor || write.inputs.size() != 1) continue;
    const size_t tile = write.inputs[0];
    if (tile == kNoOperation || !part.IsOpen(tile) || part.After(tile).saved != Saved::kOwnValues) continue;
    Link link = LinkOfBox(part.before, write, part.links[later], {write.copy_offset, part.After(tile).valid.extent});
    link.inferred = true;
    if (part.After(tile).valid.extent == write.input_shape) part.Set(tile, std::move(link));
  }
}

Link LinkFromInput(const PartLinks& part, const Operation& operation) {
  const Operation& source = part.After(operation.inputs[0]);
  const Link& known = part.links[operation.inputs[0]];
  if (operation.type_name != source.type_name) {
    const bool is_exact = operation.opcode == "CAST" && operation.type_name == "FP32" &&
                          (source.type_name == "FP16" || source.type_name == "BF16");
    Link link = is_exact ? LinkOfBox(part.before, source, known, Box::Whole(operation.valid.extent)) : Link();
    link.widened = true;
    return link;
  }
  if (operation.opcode == "RESHAPE" && operation.saved == Saved::kOwnValues) {
    return LinkOfReshaped(part.before, source, known, operation.valid.extent);
  }
  // It is not known whether an offset counts from the start of the input or of its raw tensor.
  if (!StartsAtZero(source.valid.offset) && (source.SavesRawTensor() || operation.OnlyReads())) return {};
  if (operation.OnlyReads())
    return LinkOfBox(part.before, source, known, {operation.copy_offset, operation.valid.extent});
  return CopiesAll(operation) ? LinkOfBox(part.before, source, known, Box::Whole(operation.Region().extent)) : Link();
}

// What the earlier phase read of each raw tensor, by offset.
class EarlierReads {
 public:
  explicit EarlierReads(const PartLinks& part)
      : part_(part), reads_(GroupBy(part.before, part.before_part, [&](const Operation& one) {
          const int64_t tensor = part.before.TensorReadBy(one);
          return one.OnlyReads() && tensor != kNoMagic ? std::optional(std::pair(tensor, one.copy_offset))
                                                       : std::nullopt;
        })) {}

  Link LinkOf(const Operation& operation) const {
    const int64_t tensor = part_.after.TensorReadBy(operation);
    const Shape zero(operation.input_shape.size(), 0);
    if (operation.opcode == "RESHAPE" && operation.saved == Saved::kOwnValues) {
      const size_t whole = FirstRead(tensor, zero, operation.input_shape);
      if (whole == kNoOperation) return {};
      return LinkOfReshaped(part_.before, part_.Before(whole), {.before = whole, .start = zero},
                            operation.valid.extent);
    }
    if (!operation.OnlyReads()) return {};
    const size_t same = FirstRead(tensor, operation.copy_offset, operation.valid.extent);
    if (same != kNoOperation) return {.before = same, .start = Shape(operation.copy_offset.size(), 0)};
    return {.before = FirstRead(tensor, zero, operation.input_shape), .start = operation.copy_offset};
  }

 private:
  size_t FirstRead(int64_t tensor, const Shape& offset, const Shape& extent) const {
    const auto reads = reads_.find({tensor, offset});
    if (reads == reads_.end()) return kNoOperation;
    const auto read =
        std::ranges::find_if(reads->second, [&](size_t one) { return part_.Before(one).valid.extent == extent; });
    return read == reads->second.end() ? kNoOperation : *read;
  }

  const PartLinks& part_;
  std::map<std::pair<int64_t, Shape>, std::vector<size_t>> reads_;
};

}  // namespace

void LinkThroughCopies(const PartLinks& part) {
  if (std::ranges::none_of(part.after_part, [&](size_t later) { return part.IsOpen(later); })) return;
  LinkAssembledTiles(part);
  const EarlierReads earlier_reads(part);
  for (const size_t later : part.after_part) {
    const Operation& operation = part.After(later);
    if (!part.IsOpen(later) || operation.saved == Saved::kTensorSoFar || operation.inputs.empty()) continue;
    Link link = operation.inputs[0] == kNoOperation ? earlier_reads.LinkOf(operation) : LinkFromInput(part, operation);
    link.inferred = true;
    part.Set(later, std::move(link));
  }
}

}  // namespace dumpdiff
