#include "pipeline/trace/blame.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "pipeline/trace/write_history.h"

namespace dumpdiff {
namespace {

// How far a task may magnify the largest error of an input that passes.
constexpr float kPlausibleGrowth = 4;

// The root of those offered that accounts for most: one that spoils its readers, then the earliest.
class BestRoot {
 public:
  BestRoot(const TracedRun& run, const std::vector<Blame>& blames) : run_(run), blames_(blames) {}

  void Offer(size_t item) {
    const Blame& blame = blames_[item];
    if (blame.root == kNobody) return;
    const auto rank = [&](size_t root, bool spoils) { return std::tuple(!spoils, run_.TimeOf(root), root); };
    if (Found() && rank(blame.root, blame.spoils) >= rank(root_, spoils_)) return;
    root_ = blame.root;
    spoils_ = blame.spoils;
  }

  void Offer(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) Offer(piece.item);
  }

  bool Found() const { return root_ != kNobody; }
  bool Spoils() const { return spoils_; }
  Blame Inherited(bool spoils) const { return Found() ? Blame{root_, Role::kInherited, spoils} : Blame{}; }

 private:
  const TracedRun& run_;
  const std::vector<Blame>& blames_;
  size_t root_ = kNobody;
  bool spoils_ = false;
};

class DeviceTracer {
 public:
  DeviceTracer(const TracedRun& run, size_t begin, size_t end, std::vector<Blame>& blames)
      : run_(run),
        records_(run.records),
        blames_(blames),
        history_(records_),
        absent_(*run.inputs.catalog, std::span(records_).subspan(begin, end - begin)) {
    for (size_t item = records_.size(); item < run.Items(); ++item) {
      const MergedTensor& tensor = run.MergedAt(item);
      if (tensor.device != run.inputs.listing.DeviceOf(begin)) continue;
      merged_items_[{tensor.header.address, tensor.header.raw_magic}] = item;
    }
  }

  void Replay(size_t item) {
    const TileRecord& tile = records_[item];
    if (tile.state == TileState::kUnread) return;
    const DumpName& name = run_.inputs.listing[item].parsed;
    std::vector<size_t>& inputs = task_inputs_[{name.callop, tile.task, name.seq}];
    if (tile.output) {
      if (tile.state != TileState::kIdentical) blames_[item] = BlameOutput(item, inputs);
      history_.Write(item);
    } else {
      // A second launch uses the same ids again.
      const auto same_operand = [&](size_t other) { return run_.inputs.listing[other].parsed.operand == name.operand; };
      if (std::any_of(inputs.begin(), inputs.end(), same_operand)) inputs.clear();
      inputs.push_back(item);
      if (tile.state != TileState::kIdentical) blames_[item] = BlameInput(item);
    }
  }

 private:
  // For an atomic output, the row of the sum; else null.
  const Row* SumOf(const TileRecord& tile) const {
    const auto found = tile.IsAtomic() ? merged_items_.find({tile.address, tile.raw_magic}) : merged_items_.end();
    return found == merged_items_.end() || !run_.MergedAt(found->second).row.compared
               ? nullptr
               : &run_.MergedAt(found->second).row;
  }

  // No element that the producer wrote is further than this from its golden.
  float ErrorBoundOf(const TileRecord& producer) const {
    if (const Row* sum = SumOf(producer)) {
      return sum->figures->UnsharedNonFinite() > 0 ? HUGE_VALF : static_cast<float>(sum->figures->max_abs);
    }
    return producer.state == TileState::kNotCompared ? HUGE_VALF : producer.errors.largest;
  }

  // Whether the input holds something that its producers did not write. Their goldens may be of another type than its
  // own, so errors must differ by more than rounding.
  bool ChangedInMemory(const TileRecord& input, const std::vector<Piece>& producers, bool covered) const {
    Box first_wrong{CoordinatesOf(input.errors.first_index, input.box.extent), Shape(input.box.extent.size(), 1)};
    for (size_t axis = 0; axis < input.box.offset.size(); ++axis) first_wrong.offset[axis] += input.box.offset[axis];
    float largest = 0;
    for (const Piece& piece : producers) {
      const TileRecord& producer = records_[piece.item];
      const bool same_tile = producer.box == input.box && piece.box == input.box && !producer.IsAtomic();
      if (same_tile && producer.fingerprint.DiffersFrom(input.fingerprint)) return true;
      if (Contains(piece.box, first_wrong) && input.errors.first > 2 * ErrorBoundOf(producer)) return true;
      largest = std::max(largest, ErrorBoundOf(producer));
    }
    return covered && input.errors.largest > 2 * largest;
  }

  Blame BlameInput(size_t item) const {
    const TileRecord& input = records_[item];
    const std::vector<Piece> producers = history_.ProducersOf(input);
    BestRoot upstream(run_, blames_);
    upstream.Offer(producers);
    if (input.state == TileState::kNotCompared) return upstream.Inherited(upstream.Spoils());
    if (input.state == TileState::kRight) return upstream.Inherited(false);
    const bool wrong = input.state == TileState::kWrong;
    int64_t unwritten = ElementCount(input.box.extent);
    bool all_judged = true;
    for (const Piece& piece : producers) {
      unwritten -= ElementCount(piece.box.extent);
      all_judged &= records_[piece.item].state != TileState::kNotCompared;
    }
    const bool changed = ChangedInMemory(input, producers, unwritten == 0);
    if ((changed || !upstream.Spoils()) && absent_.HasLaterWriter(input, producers, records_)) {
      return {item, Role::kUnknown, wrong};
    }
    if (changed) return {item, Role::kOverwritten, wrong};
    if (upstream.Spoils() || (upstream.Found() && unwritten == 0 && all_judged)) {
      return upstream.Inherited(wrong || upstream.Spoils());
    }
    return {item, unwritten > 0 && all_judged ? Role::kBadInput : Role::kUnknown, wrong};
  }

  // An input that passes accounts only for an error that has no pattern and is not much larger than its own.
  static bool CouldGrowInto(const TileRecord& input, const TileRecord& output) {
    if (IsPattern(output.symptom)) return false;
    return output.errors.rms_share <= kPlausibleGrowth * input.errors.largest_share ||
           (output.symptom == Symptom::kSparse && input.state == TileState::kOutliers);
  }

  Blame BlameOutput(size_t item, const std::vector<size_t>& inputs) const {
    const TileRecord& output = records_[item];
    BestRoot upstream(run_, blames_);
    Blame origin{item, Role::kOrigin, output.state == TileState::kWrong};
    for (const size_t input : inputs) {
      if (blames_[input].spoils || CouldGrowInto(records_[input], output)) upstream.Offer(input);
      origin.skipped_input |= records_[input].state == TileState::kNotCompared;
      origin.outlying_input |= records_[input].state == TileState::kOutliers;
    }
    if (output.state == TileState::kRight) return upstream.Inherited(false);
    for (const Golden* absent :
         output.golden != nullptr ? absent_.InputsBefore(*output.golden) : std::vector<const Golden*>()) {
      const auto is_dumped = [&](size_t input) {
        return records_[input].raw_magic == absent->raw_magic &&
               std::ranges::equal(records_[input].box.offset, absent->offset);
      };
      if (std::any_of(inputs.begin(), inputs.end(), is_dumped)) continue;  // a leaf may copy one tile twice
      origin.absent_input = true;
      for (const Piece& piece : history_.ProducersOf(*absent)) {
        if (blames_[piece.item].spoils) upstream.Offer(piece.item);
      }
    }
    if (output.state != TileState::kNotCompared) {
      return upstream.Found() ? upstream.Inherited(origin.spoils || upstream.Spoils()) : origin;
    }
    const Row* sum = SumOf(output);
    if (sum == nullptr) return upstream.Spoils() ? upstream.Inherited(true) : Blame{};
    if (sum->diagnosis.symptom == Symptom::kNone) return {};
    for (const Piece& earlier : history_.ProducersOf(output)) {
      if (blames_[earlier.item].root != sum->item) upstream.Offer(earlier.item);
    }
    return upstream.Spoils() ? upstream.Inherited(true) : Blame{sum->item, Role::kInherited, true};
  }

  const TracedRun& run_;
  const std::vector<TileRecord>& records_;
  std::vector<Blame>& blames_;
  WriteHistory history_;
  AbsentOperands absent_;
  std::map<std::pair<uint64_t, int32_t>, size_t> merged_items_;                         // by address and raw magic
  std::map<std::tuple<uint32_t, uint32_t, int64_t>, std::vector<size_t>> task_inputs_;  // by call-op, task and seq
};

void BlameDevice(const TracedRun& run, size_t begin, size_t end, std::vector<Blame>& blames) {
  std::vector<std::tuple<uint64_t, bool, size_t>> in_time;
  in_time.reserve(end - begin);
  for (size_t item = begin; item < end; ++item) {
    in_time.emplace_back(run.records[item].time_stamp, run.records[item].output != nullptr, item);
  }
  std::sort(in_time.begin(), in_time.end());
  DeviceTracer tracer(run, begin, end, blames);
  for (const auto& [time, is_output, item] : in_time) tracer.Replay(item);
}

// Readers of an atomic sum take it for their root before it is known whether the sum inherits.
size_t FinalRoot(const std::vector<Blame>& blames, size_t root) {
  while (root != kNobody && blames[root].root != kNobody && blames[root].root != root) root = blames[root].root;
  return root;
}

// A merged tensor whose tiles all match their own goldens is an origin: they lie in the wrong place, or the tensor
// graph computes something else.
Blame BlameMerged(const TracedRun& run, size_t item, const std::vector<Blame>& blames) {
  BestRoot upstream(run, blames);
  for (const size_t tile : run.MergedAt(item).wrong_items) {
    if (FinalRoot(blames, blames[tile].root) != item && run.records[tile].state != TileState::kRight)
      upstream.Offer(tile);
  }
  return upstream.Found() ? upstream.Inherited(true) : Blame{item, Role::kOrigin, true};
}

}  // namespace

std::vector<Blame> AssignBlame(const TracedRun& run) {
  std::vector<Blame> blames(run.Items());
  const DumpListing& listing = run.inputs.listing;
  const auto is_wrong = [&](size_t item) {
    return item < listing.Size() ? run.records[item].state == TileState::kWrong
                                 : run.MergedAt(item).row.diagnosis.symptom != Symptom::kNone;
  };
  std::vector<size_t> wrong;
  for (size_t item = 0; item < run.Items(); ++item) {
    if (is_wrong(item)) wrong.push_back(item);
  }
  for (size_t begin = 0, end = 0; begin < listing.Size() && !wrong.empty(); begin = end) {
    while (end < listing.Size() && listing.DeviceOf(end) == listing.DeviceOf(begin)) ++end;
    BlameDevice(run, begin, end, blames);
  }
  for (const size_t item : wrong) {
    if (item >= listing.Size()) blames[item] = BlameMerged(run, item, blames);
  }
  for (const size_t item : wrong) {
    blames[item].root = FinalRoot(blames, blames[item].root);
    blames[item].reported = blames[blames[item].root].reported = true;
  }
  return blames;
}

}  // namespace dumpdiff
