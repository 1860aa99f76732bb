#include "compare/consensus.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compare/simd/vector_kernel.h"

namespace dumpdiff {
namespace {

constexpr size_t kConsensusBlock = 512;

class BlockPicker {
 public:
  BlockPicker(std::span<const TensorView> executions, Pick pick)
      : executions_(executions),
        pick_(pick),
        type_(executions.front().type),
        bytes_(BytesOf(type_)),
        buffers_(executions.size() * kConsensusBlock * bytes_),
        stored_(executions.size()),
        values_(executions.size() * kConsensusBlock),
        ranked_(executions.size()) {}

  void Fill(int64_t first, std::span<std::byte> block) {
    const size_t count = block.size() / bytes_;
    for (size_t each = 0; each < executions_.size(); ++each)
      stored_[each] =
          executions_[each].Read(first, static_cast<int64_t>(count), &buffers_[each * kConsensusBlock * bytes_]);
    std::memcpy(block.data(), stored_.front(), block.size());
    const auto is_same = [&](const std::byte* other) { return std::memcmp(block.data(), other, block.size()) == 0; };
    if (std::ranges::all_of(stored_, is_same)) return;
    for (size_t each = 0; each < executions_.size(); ++each)
      DecodeVector(type_, stored_[each], count, &values_[each * kConsensusBlock]);
    for (size_t i = 0; i < count; ++i) std::memcpy(&block[i * bytes_], stored_[Picked(i)] + i * bytes_, bytes_);
  }

 private:
  struct Ranked {
    bool is_nan;
    double value;
    int64_t low_bits;  // tell apart 64-bit integers that are one double
    size_t execution;

    auto Key() const { return std::tuple(is_nan, value, low_bits); }
  };

  size_t Picked(size_t i) {
    for (size_t each = 0; each < ranked_.size(); ++each) {
      const double value = values_[each * kConsensusBlock + i];
      const int64_t low_bits = Is64BitInteger(type_) ? LoadAt<int64_t>(stored_[each] + i * bytes_) : 0;
      ranked_[each] = {std::isnan(value), std::isnan(value) ? 0 : value, low_bits, each};
    }
    std::sort(ranked_.begin(), ranked_.end(), [](const Ranked& a, const Ranked& b) {
      return a.Key() != b.Key() ? a.Key() < b.Key() : a.execution < b.execution;
    });
    const Ranked& lower = ranked_[(ranked_.size() - 1) / 2];
    const Ranked& upper = ranked_[ranked_.size() / 2];
    const auto earliest = [&](const Ranked& of) {
      return std::ranges::find(ranked_, of.Key(), &Ranked::Key)->execution;
    };
    const Ranked& median = earliest(lower) <= earliest(upper) ? lower : upper;
    if (pick_ == Pick::kMajority) return median.execution;
    const auto distance = [&](const Ranked& other) {
      return other.Key() == median.Key()     ? -1
             : other.is_nan != median.is_nan ? HUGE_VAL
                                             : std::abs(other.value - median.value);
    };
    return (distance(ranked_.front()) > distance(ranked_.back()) ? ranked_.front() : ranked_.back()).execution;
  }

  std::span<const TensorView> executions_;
  Pick pick_;
  ElementType type_;
  size_t bytes_;
  std::vector<std::byte> buffers_;
  std::vector<const std::byte*> stored_;
  std::vector<double> values_;
  std::vector<Ranked> ranked_;
};

}  // namespace

void PickElements(std::span<const TensorView> executions, Pick pick, int64_t first, std::span<std::byte> window) {
  const size_t bytes = BytesOf(executions.front().type);
  BlockPicker picker(executions, pick);
  for (size_t done = 0; done < window.size(); done += kConsensusBlock * bytes)
    picker.Fill(first + static_cast<int64_t>(done / bytes),
                window.subspan(done, std::min(kConsensusBlock * bytes, window.size() - done)));
  for (const TensorView& execution : executions) {
    if (execution.storage != nullptr) execution.storage->DoneReading(execution.Span());
  }
}

}  // namespace dumpdiff
