#include "pipeline/sources/pypto/memory_replay.h"

#include <algorithm>
#include <cmath>

namespace dumpdiff {
namespace {

std::vector<size_t> ItemsOf(const std::vector<Piece>& pieces) {
  std::vector<size_t> items(pieces.size());
  std::ranges::transform(pieces, items.begin(), &Piece::item);
  return items;
}

class MemoryReplay {
 public:
  MemoryReplay(const DumpedRun& run, const DeviceFacts& facts, std::span<WriterGroup> writer_groups)
      : run_(run),
        facts_(facts),
        records_(run.records),
        writer_groups_(writer_groups),
        history_(records_, facts.shared_addresses) {}

  void operator()(Read* read) const {
    const TileRecord& input = records_[read->value];
    const std::vector<Piece> producers = history_.ProducersOf(input);
    read->writers = ItemsOf(producers);
    if (input.state < ValueState::kOutliers) return;
    int64_t unwritten = ElementCount(input.box.extent);
    for (const Piece& piece : producers) unwritten -= ElementCount(piece.box.extent);
    read->partly_unwritten = unwritten > 0;
    read->writer_unknown = facts_.absent.HasLaterWriter(input, producers, records_);
    const size_t last = LastCompleter(kNobody, ChangedInMemory(input, producers, unwritten == 0));
    read->changed_in_memory = last != kNobody;
    // A producer that was dumped after the input shows that the right values did arrive, only later.
    if (last != kNobody && records_[last].time_stamp > input.time_stamp) read->late_writer = last;
  }

  void operator()(Write* write) {
    const TileRecord& output = records_[write->value];
    if (const MergedTensor* sum = output.state != ValueState::kRight ? facts_.SumOf(write->value) : nullptr) {
      write->sum = run_.ItemOf(*sum);
      write->earlier_addends = ItemsOf(history_.ProducersOf(output));
    }
    Remember(write->value);
  }

  void operator()(UnlistedWrite write) { Remember(write.item); }
  void operator()(UnseenRead read) { writer_groups_[read.group] = history_.WritersOf(*read.golden); }

 private:
  void Remember(size_t output) {
    const TileRecord& tile = records_[output];
    if (tile.IsRunning()) last_addends_[output] = LastCompleter(output, history_.ProducersOf(tile));
    history_.Write(output);
  }

  // The output after which the memory of all `pieces`, and of `first`, was complete. Of a sum, that is its last addend.
  size_t LastCompleter(size_t first, const std::vector<Piece>& pieces) const {
    for (const Piece& piece : pieces) {
      const auto addend = last_addends_.find(piece.item);
      const size_t other = addend == last_addends_.end() ? piece.item : addend->second;
      if (first == kNobody || records_[other].time_stamp > records_[first].time_stamp) first = other;
    }
    return first;
  }

  // No element that the producer wrote is further than this from its golden.
  float ErrorBoundOf(size_t producer) const {
    if (const MergedTensor* sum = facts_.SumOf(producer)) return sum->largest_error;
    return records_[producer].state == ValueState::kNotCompared ? HUGE_VALF : records_[producer].errors.largest;
  }

  // The producers whose values the input does not hold. Their goldens may be of another type than its own, so errors
  // must differ by more than rounding.
  std::vector<Piece> ChangedInMemory(const TileRecord& input, const std::vector<Piece>& producers, bool covered) const {
    Box first_wrong{CoordinatesOf(input.errors.first_index, input.box.extent), Shape(input.box.extent.size(), 1)};
    for (size_t axis = 0; axis < input.box.offset.size(); ++axis) first_wrong.offset[axis] += input.box.offset[axis];
    float largest = 0;
    for (const Piece& piece : producers) {
      const TileRecord& producer = records_[piece.item];
      const bool same_tile = producer.layout == input.layout && producer.box == input.box && piece.box == input.box;
      if (same_tile && !producer.IsRunning() && producer.fingerprint.DiffersFrom(input.fingerprint)) return {piece};
      if (Contains(piece.box, first_wrong) && input.errors.first > 2 * ErrorBoundOf(piece.item)) return {piece};
      largest = std::max(largest, ErrorBoundOf(piece.item));
    }
    return covered && input.errors.largest > 2 * largest ? producers : std::vector<Piece>();
  }

  const DumpedRun& run_;
  const DeviceFacts& facts_;
  std::span<const TileRecord> records_;
  std::span<WriterGroup> writer_groups_;
  WriteHistory history_;
  std::unordered_map<size_t, size_t> last_addends_;  // by running output
};

}  // namespace

DeviceFacts::DeviceFacts(const DumpedRun& run, std::span<const TileRecord> of_device)
    : shared_addresses(SharedAddressesOf(of_device)),
      absent(run.inputs.catalog ? run.inputs.catalog->Operands() : std::span<const Golden>(), of_device) {
  for (const MergedTensor& tensor : run.merged) {
    if (!tensor.is_running || tensor.state == ValueState::kNotCompared) continue;
    for (const size_t item : tensor.items) {
      if (run.records[item].IsRunning()) sums[item] = &tensor;
    }
  }
}

const MergedTensor* DeviceFacts::SumOf(size_t item) const {
  const auto found = sums.find(item);
  return found == sums.end() ? nullptr : found->second;
}

void ReplayMemory(const DumpedRun& run, const DeviceFacts& facts, std::span<const Access> accesses,
                  std::span<WriterGroup> writer_groups) {
  MemoryReplay replay(run, facts, writer_groups);
  for (const Access& access : accesses) std::visit(replay, access);
}

}  // namespace dumpdiff
