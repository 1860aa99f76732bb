#include "pipeline/trace/blame.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "pipeline/trace/task_order.h"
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
  DeviceTracer(const TracedRun& run, std::span<const TileRecord> of_device, bool has_graph, std::vector<Blame>& blames)
      : run_(run),
        records_(run.records),
        blames_(blames),
        has_graph_(has_graph),
        history_(records_, of_device),
        absent_(*run.inputs.catalog, of_device) {
    for (const MergedTensor& tensor : run.merged) {
      if (!tensor.is_running || !tensor.row.compared) continue;
      for (const size_t item : tensor.items) {
        if (records_[item].IsRunning()) sums_[item] = &tensor.row;
      }
    }
  }

  void Replay(std::span<const size_t> task) {
    const auto is_input = [&](size_t item) { return !records_[item].output; };
    const std::span<const size_t> inputs(task.begin(), std::partition_point(task.begin(), task.end(), is_input));
    const std::span<const size_t> outputs = task.subspan(inputs.size());
    for (const size_t item : inputs) {
      if (records_[item].state != TileState::kIdentical) blames_[item] = BlameInput(item);
    }
    for (const size_t item : outputs) {
      if (records_[item].state != TileState::kIdentical) blames_[item] = BlameOutput(item, inputs, outputs);
      if (records_[item].IsRunning()) NoteLastAddend(item);
      history_.Write(item);
    }
  }

 private:
  // For a running output, the row of the sum, if that was judged; else null.
  const Row* SumOf(const TileRecord& tile) const {
    const auto found = tile.IsRunning() ? sums_.find(&tile - records_.data()) : sums_.end();
    return found == sums_.end() ? nullptr : found->second;
  }

  // The output after which the memory of `item` was complete: of a running one, the addend that was dumped last.
  size_t CompleterOf(size_t item) const {
    const auto found = last_addends_.find(item);
    return found == last_addends_.end() ? item : found->second;
  }

  size_t LastCompleter(size_t first, const std::vector<Piece>& pieces) const {
    for (const Piece& piece : pieces) {
      const size_t other = CompleterOf(piece.item);
      if (first == kNobody || records_[other].time_stamp > records_[first].time_stamp) first = other;
    }
    return first;
  }

  void NoteLastAddend(size_t item) { last_addends_[item] = LastCompleter(item, history_.ProducersOf(records_[item])); }

  // No element that the producer wrote is further than this from its golden.
  float ErrorBoundOf(const TileRecord& producer) const {
    if (const Row* sum = SumOf(producer)) {
      return sum->figures->UnsharedNonFinite() > 0 ? HUGE_VALF : static_cast<float>(sum->figures->max_abs);
    }
    return producer.state == TileState::kNotCompared ? HUGE_VALF : producer.errors.largest;
  }

  // The producers of what the input does not hold. Their goldens may be of another type than its own, so errors must
  // differ by more than rounding.
  std::vector<Piece> ChangedInMemory(const TileRecord& input, const std::vector<Piece>& producers, bool covered) const {
    Box first_wrong{CoordinatesOf(input.errors.first_index, input.box.extent), Shape(input.box.extent.size(), 1)};
    for (size_t axis = 0; axis < input.box.offset.size(); ++axis) first_wrong.offset[axis] += input.box.offset[axis];
    float largest = 0;
    for (const Piece& piece : producers) {
      const TileRecord& producer = records_[piece.item];
      const bool same_tile = producer.layout == input.layout && producer.box == input.box && piece.box == input.box;
      if (same_tile && !producer.IsRunning() && producer.fingerprint.DiffersFrom(input.fingerprint)) return {piece};
      if (Contains(piece.box, first_wrong) && input.errors.first > 2 * ErrorBoundOf(producer)) return {piece};
      largest = std::max(largest, ErrorBoundOf(producer));
    }
    return covered && input.errors.largest > 2 * largest ? producers : std::vector<Piece>();
  }

  // A producer that was dumped after the input shows that the right values did arrive, only later.
  Blame BlameChange(size_t item, const std::vector<Piece>& changed, bool wrong) const {
    const size_t last = LastCompleter(kNobody, changed);
    if (records_[last].time_stamp <= records_[item].time_stamp) return {item, Role::kOverwritten, wrong};
    return {.root = item, .role = Role::kReadEarly, .spoils = wrong, .has_graph = has_graph_, .late_output = last};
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
    const std::vector<Piece> changed = ChangedInMemory(input, producers, unwritten == 0);
    if ((!changed.empty() || !upstream.Spoils()) && absent_.HasLaterWriter(input, producers, records_)) {
      return {item, Role::kUnknown, wrong};
    }
    if (!changed.empty()) return BlameChange(item, changed, wrong);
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

  Blame BlameOutput(size_t item, std::span<const size_t> inputs, std::span<const size_t> outputs) const {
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
    // A running output has no verdict of its own, so another output of its task speaks for it.
    for (const size_t sibling : outputs) {
      if (blames_[sibling].root == sibling) upstream.Offer(sibling);
    }
    for (const Piece& earlier : history_.ProducersOf(output)) {
      if (blames_[earlier.item].root != sum->item) upstream.Offer(earlier.item);
    }
    return upstream.Spoils() ? upstream.Inherited(true) : Blame{sum->item, Role::kInherited, true};
  }

  const TracedRun& run_;
  const std::vector<TileRecord>& records_;
  std::vector<Blame>& blames_;
  bool has_graph_;
  WriteHistory history_;
  AbsentOperands absent_;
  std::unordered_map<size_t, const Row*> sums_;      // by running output
  std::unordered_map<size_t, size_t> last_addends_;  // likewise
};

void BlameDevice(const TracedRun& run, size_t begin, size_t end, std::vector<Blame>& blames) {
  const TaskOrder order = OrderTasks(run.inputs, run.records, begin, end);
  DeviceTracer tracer(run, std::span(run.records).subspan(begin, end - begin), order.graph != nullptr, blames);
  for (const ReplayedTask& task : order.tasks) tracer.Replay(task.items);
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
  const MergedTensor& tensor = run.MergedAt(item);
  for (const size_t tile : tensor.is_running ? tensor.items : tensor.wrong_items) {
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
