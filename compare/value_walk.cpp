#include "compare/value_walk.h"

#include <algorithm>
#include <bit>

#include "compare/simd/vector_kernel.h"

namespace dumpdiff {
namespace {

int64_t ElementsBetweenTrims(const TensorView& view) {
  constexpr int64_t kMostResident = int64_t{32} << 20;
  constexpr int64_t kMappedByAFault = int64_t{64} << 10;
  if (view.IsDense() || std::ssize(view.Span()) <= kMostResident) return int64_t{1} << 19;
  const auto apart = view.strides.back() * static_cast<int64_t>(BytesOf(view.type));
  return kMostResident / std::clamp<int64_t>(apart, 512, kMappedByAFault);
}

// Gives a view's pages back whenever a few megabytes of them may have been touched, and at the end.
class PageTrimmer {
 public:
  explicit PageTrimmer(const TensorView& view) : view_(view), elements_between_(ElementsBetweenTrims(view)) {}
  ~PageTrimmer() { Trim(); }
  PageTrimmer(const PageTrimmer&) = delete;
  PageTrimmer& operator=(const PageTrimmer&) = delete;

  int64_t ElementsBetween() const { return elements_between_; }

  void Touched(size_t elements) {
    touched_ += static_cast<int64_t>(elements);
    if (touched_ >= elements_between_) Trim();
  }

 private:
  void Trim() {
    if (view_.storage != nullptr) view_.storage->DoneReading(view_.Span());
    touched_ = 0;
  }

  const TensorView& view_;
  int64_t elements_between_;
  int64_t touched_ = 0;
};

// Both sides' doubles then fit in the first-level cache.
constexpr int64_t kLongestStep = 1024;

template <typename Visit>
void WalkInBlocks(const TensorView& golden, const TensorView& tested, std::span<const FlatRange> ranges,
                  int64_t first_step, const Visit& visit) {
  BlockReader reader(golden, tested);
  PageTrimmer golden_pages(golden);
  PageTrimmer tested_pages(tested);
  const auto longest_step = static_cast<int64_t>(std::bit_floor(
      static_cast<uint64_t>(std::min({kLongestStep, golden_pages.ElementsBetween(), tested_pages.ElementsBetween()}))));
  int64_t step = std::min(first_step, longest_step);
  for (const FlatRange range : ranges) {
    for (int64_t first = range.begin; first < range.end; step = std::min(2 * step, longest_step)) {
      const PairBlock block = reader.Read(first, std::min(first + step, range.end));
      if (!visit(first, block)) return;
      golden_pages.Touched(block.count);
      tested_pages.Touched(block.count);
      first += static_cast<int64_t>(block.count);
    }
  }
}

void WalkDecoded(const TensorView& golden, const TensorView& tested, std::span<const FlatRange> ranges,
                 int64_t first_step, const std::function<bool(const ValueBlock&)>& visit) {
  alignas(64) std::array<double, kLongestStep> golden_values;
  alignas(64) std::array<double, kLongestStep> tested_values;
  const double* tested_first = &golden == &tested ? golden_values.data() : tested_values.data();
  WalkInBlocks(golden, tested, ranges, first_step, [&](int64_t first, const PairBlock& block) {
    DecodeVector(golden.type, block.golden, block.count, golden_values.data());
    if (&golden != &tested) DecodeVector(tested.type, block.tested, block.count, tested_values.data());
    return visit({first, {golden_values.data(), block.count}, {tested_first, block.count}, block});
  });
}

}  // namespace

void JoinRanges(std::vector<FlatRange>& ranges) {
  std::sort(ranges.begin(), ranges.end(), [](FlatRange a, FlatRange b) { return a.begin < b.begin; });
  size_t kept = 0;
  for (const FlatRange range : ranges) {
    if (kept > 0 && range.begin <= ranges[kept - 1].end) {
      ranges[kept - 1].end = std::max(ranges[kept - 1].end, range.end);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

void WalkValues(const TensorView& golden, const TensorView& tested, std::span<const FlatRange> ranges,
                const std::function<bool(const ValueBlock&)>& visit) {
  WalkDecoded(golden, tested, ranges, 128, visit);
}

void WalkAlignedValues(const TensorView& golden, const TensorView& tested, std::span<const FlatRange> ranges,
                       const std::function<bool(const ValueBlock&)>& visit) {
  WalkDecoded(golden, tested, ranges, kLongestStep, visit);
}

void WalkAlignedBlocks(const TensorView& golden, const TensorView& tested, FlatRange range,
                       const std::function<void(int64_t, const PairBlock&)>& visit) {
  WalkInBlocks(golden, tested, {&range, 1}, kLongestStep, [&](int64_t first, const PairBlock& block) {
    visit(first, block);
    return true;
  });
}

}  // namespace dumpdiff
