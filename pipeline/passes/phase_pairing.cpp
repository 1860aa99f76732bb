#include "pipeline/passes/phase_pairing.h"

#include <algorithm>
#include <tuple>

#include "formats/pypto/loops.h"

namespace dumpdiff {
namespace {

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool IsCopy(const Operation& operation) {
  return operation.SavesRawTensor() ||
         IsAmong(operation.opcode, {"COPY_IN", "RESHAPE_COPY_IN", "RESHAPE_COPY_OUT", "L0C_RESHAPE_COPY_OUT"});
}

bool AreEquivalent(std::string_view a, std::string_view b) {
  const auto becomes = [](std::string_view from, std::string_view to) {
    return (from == "VIEW" && IsAmong(to, {"L1_TO_L0A", "L1_TO_L0B", "COPY_IN"})) ||
           (from == "A_MUL_B" && to == "A_MULACC_B") || (from == "ASSEMBLE" && to == "COPY_OUT");
  };
  return a == b || becomes(a, b) || becomes(b, a);
}

// PyPTO saves no file for these.
bool HasNoValues(const Operation& operation) {
  const auto is_empty = [](const Shape& shape) {
    return std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent <= 0; });
  };
  return operation.file.empty() || is_empty(operation.valid.extent) || is_empty(operation.input_shape) ||
         is_empty(operation.raw_shape);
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
  if (after.SavesRawTensor()) {
    const size_t rank = after.raw_shape.size();
    if (after.copy_offset.size() != rank || after.input_shape.size() != rank) return std::nullopt;
    const Box written = Intersection({after.copy_offset, after.input_shape}, Box::Whole(after.raw_shape));
    if (std::count(written.extent.begin(), written.extent.end(), 0) > 0) return std::nullopt;
    return std::pair(written, written);
  }
  if (before.valid.extent.size() != after.valid.extent.size()) return std::nullopt;
  const Box whole = Box::Whole(after.valid.extent);
  const Box from_start{before.valid.offset, after.valid.extent};
  if (Contains(before.valid, after.valid)) return std::pair(InSavedFile(before, after.valid), whole);
  // Two copies from one source offset start with the same element, wherever they put it.
  const bool starts_alike = IsCopy(after) || (key == PairingKey::kMagic && before.valid.extent == after.valid.extent);
  if (starts_alike && Contains(before.valid, from_start)) return std::pair(InSavedFile(before, from_start), whole);
  return std::nullopt;
}

Result<Tensor> LoadSavedBox(const Directory& files, const Operation& operation, const Box& box, const IoPolicy& io) {
  const std::string name(operation.file);
  const PyptoType& type = *PyptoTypeByName(operation.type_name);
  if (!CheckedElementCount(operation.SavedShape())) {
    return Fail("{}: the shape {} is too large", files.PathOf(name), ShapeText(operation.SavedShape()));
  }
  const Result<std::shared_ptr<const InputFile>> file = InputFile::Open(files, name, io);
  if (!file) return Forward(file);
  const Result<Tensor> saved = DecodePyptoTensor(*file, (*file)->Content(), type, operation.SavedShape());
  if (!saved) return Forward(files.PathOf(name), saved);
  return saved->Slice({InValues(type, box.offset), InValues(type, box.extent)});
}

}  // namespace

PhasePairing::PhasePairing(const Phase& before, const Phase& after, PairingStyle style)
    : before_(before),
      after_(after),
      style_(style),
      key_(KeyBetween(before.form, after.form)),
      before_files_(Directory::Held(before.folder)),
      after_files_(Directory::Held(after.folder)),
      before_places_(PlacesOf(before)),
      after_places_(PlacesOf(after)) {
  const bool by_magic = key_ == PairingKey::kMagic || key_ == PairingKey::kMagicInCall;
  for (size_t i = 0; i < before.operations.size(); ++i) {
    const Operation& operation = before.operations[i];
    const auto add = [&](bool by_input, int64_t key) {
      const int64_t call = key_ == PairingKey::kMagicInCall ? operation.call : kNoMagic;
      if (key != kNoMagic) candidates_.push_back({before_places_[i].iteration, by_input, key, call, i});
    };
    add(false, by_magic ? operation.magic : operation.raw_magic);
    if (key_ == PairingKey::kCallerRawMagic) add(true, operation.input_raw_magic);
  }
  const auto order = [&](const Candidate& one) {
    return std::tie(one.iteration, one.by_input, one.key, one.call, before.operations[one.operation].copy_offset,
                    one.operation);
  };
  std::sort(candidates_.begin(), candidates_.end(),
            [&](const Candidate& a, const Candidate& b) { return order(a) < order(b); });
}

std::vector<PhasePairing::Place> PhasePairing::PlacesOf(const Phase& phase) {
  std::vector<Place> places;
  std::map<std::tuple<size_t, int64_t, int64_t, int64_t, Shape>, size_t> repeats;
  const Operation* previous = nullptr;
  size_t iteration = 0;
  for (const Operation& operation : phase.operations) {
    if (previous == nullptr || previous->path != operation.path || previous->loops != operation.loops) {
      // PyPTO lists the loops in the order of a hash map.
      std::string loops = style_ == PairingStyle::kAsScript ? std::string(operation.loops)
                                                            : LoopsText(SortedByName(ParseLoops(operation.loops)));
      iteration = iterations_.emplace(std::pair(operation.path, std::move(loops)), iterations_.size()).first->second;
    }
    previous = &operation;
    places.push_back({iteration});
    if (style_ == PairingStyle::kAsScript) continue;
    places.back().repeat =
        repeats[{iteration, operation.call, operation.op_magic, operation.magic, operation.copy_offset}]++;
  }
  return places;
}

IndexColumn PhasePairing::KeyColumn() const {
  if (key_ == PairingKey::kRawMagic) return IndexColumn::kRawMagic;
  return key_ == PairingKey::kCallerRawMagic ? IndexColumn::kCallRawMagic : IndexColumn::kMagic;
}

bool PhasePairing::CanPair(const Operation& after) const {
  return key_ != PairingKey::kCallerRawMagic ||
         (IsAmong(after.opcode, {"COPY_IN", "COPY_OUT"}) && after.call_raw_magic != kNoMagic);
}

PhasePairing::Candidate PhasePairing::WantedBy(size_t after) const {
  const Operation& operation = after_.operations[after];
  Candidate wanted{after_places_[after].iteration, false, operation.magic, kNoMagic, 0};
  if (key_ == PairingKey::kRawMagic) wanted.key = operation.raw_magic;
  if (key_ == PairingKey::kMagicInCall) wanted.call = operation.call;
  if (key_ == PairingKey::kCallerRawMagic) {
    wanted.key = operation.call_raw_magic;
    wanted.by_input = operation.opcode == "COPY_IN";
  }
  return wanted;
}

Counterpart PhasePairing::Try(const Operation& before, const Operation& after) const {
  const auto refuse = [](std::string_view why) { return Counterpart{.why_not = std::string(why)}; };
  const bool in_leaves = key_ == PairingKey::kMagicInCall;
  if (key_ == PairingKey::kRawMagic || IsCopy(after)) {
    if (in_leaves ? before.opcode != after.opcode : !AreEquivalent(before.opcode, after.opcode)) {
      return refuse("no counterpart: another kind of operation made the tensor");
    }
  }
  if (IsCopy(after) && after.atomic && !in_leaves && (!before.atomic || before.op_magic != after.op_magic)) {
    return refuse("no counterpart: it is not the same atomic write");
  }
  if (before.type_name != after.type_name) return refuse("no counterpart: the type was another");
  if (HasNoValues(before)) return refuse("no counterpart: the valid shape was empty");
  const std::optional<std::pair<Box, Box>> boxes = BoxesToCompare(before, after, key_);
  if (!boxes || !LiesInside(boxes->first, before.SavedShape())) {
    return refuse("no counterpart: no operation covered the same elements");
  }
  const std::string file(before.file);
  if (!before_files_.SizeOf(file)) return refuse("no file: " + before_files_.PathOf(file));
  return {&before, boxes->first, boxes->second};
}

Counterpart PhasePairing::Find(size_t after) const {
  const Operation& operation = after_.operations[after];
  if (!CanPair(operation)) return {.why_not = "inside a new leaf function: only its copies in and out can be paired"};
  const Candidate wanted = WantedBy(after);
  auto range = std::pair(candidates_.begin(), candidates_.end());
  const auto narrow = [&range](const auto& value, const auto& value_of) {
    range.first = std::partition_point(range.first, range.second, [&](const auto& c) { return value_of(c) < value; });
    range.second = std::partition_point(range.first, range.second, [&](const auto& c) { return value_of(c) == value; });
  };
  const auto key_of = [](const Candidate& one) { return std::tuple(one.iteration, one.by_input, one.key); };
  narrow(key_of(wanted), key_of);
  Counterpart best{.key_is_absent = range.first == range.second};
  const auto refuse = [&best](std::string why) { return Counterpart{{}, {}, {}, best.key_is_absent, std::move(why)}; };

  const PyptoType* type = PyptoTypeByName(operation.type_name);
  const bool script_knows = IsAmong(operation.type_name, {"BF16", "FP16", "FP32", "INT8", "INT16", "INT32", "INT64"});
  if (HasNoValues(operation)) return refuse("no values: the valid shape is empty");
  if (type == nullptr || !type->element || (style_ == PairingStyle::kAsScript && !script_knows)) {
    return refuse(fmt::format("unsupported type: {}", operation.type_name));
  }
  if (best.key_is_absent) {
    return refuse(fmt::format("no counterpart: {} {} is not in {}", IndexColumnName(KeyColumn(), true), wanted.key,
                              before_.name));
  }
  if (const std::string file(operation.file); !after_files_.SizeOf(file)) {
    return refuse("no file: " + after_files_.PathOf(file));
  }

  narrow(wanted.call, [](const Candidate& one) { return one.call; });
  if (IsCopy(operation)) {
    narrow(operation.copy_offset,
           [this](const Candidate& one) -> const Shape& { return before_.operations[one.operation].copy_offset; });
  }
  best.why_not = "no counterpart: none has the same call and copy offset";
  // The earliest wins, but an operation that ran several times is paired run by run.
  std::pair best_rank(true, SIZE_MAX);
  for (auto candidate = range.first; candidate != range.second; ++candidate) {
    const std::pair rank(before_places_[candidate->operation].repeat != after_places_[after].repeat,
                         candidate->operation);
    if (rank >= best_rank) continue;
    Counterpart tried = Try(before_.operations[candidate->operation], operation);
    if (tried.before != nullptr) best_rank = rank;
    if (tried.before != nullptr || best.before == nullptr) best = std::move(tried);
  }
  return best;
}

Result<TensorPair> PhasePairing::Load(size_t after, const Counterpart& counterpart, const IoPolicy& io) const {
  Result<Tensor> golden = LoadSavedBox(before_files_, *counterpart.before, counterpart.before_box, io);
  if (!golden) return Forward(golden);
  Result<Tensor> tested = LoadSavedBox(after_files_, after_.operations[after], counterpart.after_box, io);
  if (!tested) return Forward(tested);
  return TensorPair{std::move(*golden), std::move(*tested)};
}

}  // namespace dumpdiff
