#include "compare/value_walk.h"

#include <algorithm>

#include "compare/simd/vector_kernel.h"

namespace dumpdiff {
namespace {

// Gives a view's pages back whenever a few megabytes of them may have been touched, and at the end.
class PageTrimmer {
 public:
  explicit PageTrimmer(const TensorView& view)
      : view_(view), elements_between_(view.IsDense() ? int64_t{1} << 19 : int64_t{1} << 16) {}
  ~PageTrimmer() { Trim(); }
  PageTrimmer(const PageTrimmer&) = delete;
  PageTrimmer& operator=(const PageTrimmer&) = delete;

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
  BlockReader reader(golden, tested);
  PageTrimmer golden_pages(golden);
  PageTrimmer tested_pages(tested);
  std::array<double, kBlockElements> golden_values;
  std::array<double, kBlockElements> tested_values;
  int64_t step = 128;
  for (const FlatRange range : ranges) {
    for (int64_t first = range.begin; first < range.end; step = std::min<int64_t>(2 * step, kBlockElements)) {
      const PairBlock block = reader.Read(first, std::min(first + step, range.end));
      DecodeVector(golden.type, block.golden, block.count, golden_values.data());
      DecodeVector(tested.type, block.tested, block.count, tested_values.data());
      if (!visit({first, {golden_values.data(), block.count}, {tested_values.data(), block.count}, block})) return;
      golden_pages.Touched(block.count);
      tested_pages.Touched(block.count);
      first += static_cast<int64_t>(block.count);
    }
  }
}

}  // namespace dumpdiff
