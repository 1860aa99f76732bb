#include "pipeline/tools/standin/script_pairing.h"

#include <algorithm>
#include <array>

namespace dumpdiff {
namespace {

bool IsCopy(const Operation& operation) {
  return operation.SavesRawTensor() || operation.opcode == "COPY_IN" || operation.opcode == "RESHAPE_COPY_IN";
}

bool ScriptKnows(std::string_view type) {
  constexpr std::array<std::string_view, 7> kTypes = {"BF16", "FP16", "FP32", "INT8", "INT16", "INT32", "INT64"};
  return std::find(kTypes.begin(), kTypes.end(), type) != kTypes.end();
}

PairingKey KeyBetween(GraphForm before, GraphForm after) {
  if (before == GraphForm::kTensors) return PairingKey::kRawMagic;
  if (before == GraphForm::kLeaves) return PairingKey::kMagicInCall;
  return after == GraphForm::kLeaves ? PairingKey::kCallerRawMagic : PairingKey::kMagic;
}

bool LiesInside(const Box& box, const Shape& shape) {
  return box.offset.size() == shape.size() && box.extent.size() == shape.size() && Contains(Box::Whole(shape), box);
}

// Where the part `inner` of an operation's valid box is in its file.
Box InSavedFile(const Operation& operation, const Box& inner) {
  return operation.SavesRawTensor() ? inner : RelativeTo(operation.valid.offset, inner);
}

// The boxes to compare, in the files before and after.
std::optional<std::pair<Box, Box>> BoxesToCompare(const Operation& before, const Operation& after, PairingKey key) {
  if (after.SavesRawTensor()) return std::pair(after.Region(), after.Region());
  if (before.valid.extent.size() != after.valid.extent.size()) return std::nullopt;
  const Box whole = Box::Whole(after.valid.extent);
  const Box from_start{before.valid.offset, after.valid.extent};
  if (Contains(before.valid, after.valid)) return std::pair(InSavedFile(before, after.valid), whole);
  // Two copies from one source offset start with the same element, wherever they put it.
  const bool starts_alike = IsCopy(after) || (key == PairingKey::kMagic && before.valid.extent == after.valid.extent);
  if (starts_alike && Contains(before.valid, from_start)) return std::pair(InSavedFile(before, from_start), whole);
  return std::nullopt;
}

}  // namespace

ScriptPairing::ScriptPairing(const PassStep& step)
    : thorough_(step),
      key_(KeyBetween(step.before.phase->form, step.after.phase->form)),
      before_files_(Directory::Held(step.before.phase->folder)),
      after_files_(Directory::Held(step.after.phase->folder)) {
  const bool by_magic = key_ == PairingKey::kMagic || key_ == PairingKey::kMagicInCall;
  const std::vector<Operation>& operations = step.before.phase->operations;
  for (size_t i = 0; i < operations.size(); ++i) {
    const Operation& operation = operations[i];
    const auto add = [&](bool by_input, int64_t number) {
      const Place place(key_ == PairingKey::kMagicInCall ? operation.call : kNoMagic, operation.copy_offset);
      if (number != kNoMagic) candidates_[{operation.path, operation.loops, by_input, number}][place].push_back(i);
    };
    add(false, by_magic ? operation.magic : operation.raw_magic);
    if (key_ == PairingKey::kCallerRawMagic && operation.opcode == "COPY_IN") add(true, operation.input_raw_magic);
  }
}

IndexColumn ScriptPairing::KeyColumn() const {
  if (key_ == PairingKey::kRawMagic) return IndexColumn::kRawMagic;
  return key_ == PairingKey::kCallerRawMagic ? IndexColumn::kCallRawMagic : IndexColumn::kMagic;
}

bool ScriptPairing::CanPair(const Operation& after) const {
  return key_ != PairingKey::kCallerRawMagic ||
         ((after.opcode == "COPY_IN" || after.opcode == "COPY_OUT") && after.call_raw_magic != kNoMagic);
}

ScriptPairing::Key ScriptPairing::KeyWantedBy(const Operation& after) const {
  if (key_ == PairingKey::kCallerRawMagic)
    return {after.path, after.loops, after.opcode == "COPY_IN", after.call_raw_magic};
  return {after.path, after.loops, false, key_ == PairingKey::kRawMagic ? after.raw_magic : after.magic};
}

std::optional<Counterpart> ScriptPairing::Try(const Operation& before, const Operation& after) const {
  if (key_ == PairingKey::kRawMagic || IsCopy(after)) {
    const bool is_equivalent = key_ == PairingKey::kMagicInCall
                                   ? before.opcode == after.opcode
                                   : OpcodeFamily(before.opcode) == OpcodeFamily(after.opcode);
    if (!is_equivalent) return std::nullopt;
  }
  if (before.type_name != after.type_name || !before.HasValues()) return std::nullopt;
  const std::optional<std::pair<Box, Box>> boxes = BoxesToCompare(before, after, key_);
  if (!boxes || !LiesInside(boxes->first, before.SavedShape()) || !before_files_.SizeOf(std::string(before.file))) {
    return std::nullopt;
  }
  return Counterpart{&before, before.SavedShape(), boxes->first, boxes->second};
}

ScriptMatch ScriptPairing::Find(size_t after) const {
  const Operation& operation = thorough_.After().operations[after];
  const auto places = candidates_.find(KeyWantedBy(operation));
  ScriptMatch match{{}, places == candidates_.end()};
  if (match.key_is_absent || !ScriptKnows(operation.type_name) || !operation.HasValues() ||
      !after_files_.SizeOf(std::string(operation.file))) {
    return match;
  }
  const int64_t call = key_ == PairingKey::kMagicInCall ? operation.call : kNoMagic;
  const Place wanted(call, IsCopy(operation) ? operation.copy_offset : Shape());
  for (auto place = places->second.lower_bound(wanted);
       place != places->second.end() && (IsCopy(operation) ? place->first == wanted : place->first.first == call);
       ++place) {
    for (const size_t candidate : place->second) {
      const Operation& before = thorough_.Before().operations[candidate];
      if (match.counterpart.before != nullptr && match.counterpart.before < &before) break;
      if (std::optional<Counterpart> tried = Try(before, operation)) match.counterpart = std::move(*tried);
    }
  }
  const Operation* before = match.counterpart.before;
  const bool may_be_half_written = operation.saved == Saved::kTensorSoFar ||
                                   (before != nullptr && before->WritesIntoTensor() && !operation.SavesRawTensor());
  if (may_be_half_written) match.counterpart = thorough_.Find(after);
  return match;
}

}  // namespace dumpdiff
