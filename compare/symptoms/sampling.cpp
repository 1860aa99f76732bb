#include "compare/symptoms/sampling.h"

#include "compare/simd/vector_kernel.h"
#include "compare/symptoms/wrong_mask.h"

namespace dumpdiff {
namespace {

constexpr int64_t kSmallSpanBytes = int64_t{16} << 20;
constexpr int kJumpsBetweenTrims = 256;

bool NeedsTrims(const TensorView& view) { return view.storage != nullptr && std::ssize(view.Span()) > kSmallSpanBytes; }

// The chosen indices of each axis.
std::vector<Shape> GridIn(const Patch& patch, int64_t most) {
  Shape counts;
  for (const AxisRange& range : patch) counts.push_back(range.Count());
  while (ElementCount(counts) > most) {
    // The last axis keeps more, since its elements share cache lines.
    int64_t& longest_other = *std::max_element(counts.begin(), counts.end() - (counts.size() > 1 ? 1 : 0));
    int64_t& longest = counts.back() > 2 * longest_other || longest_other == 1 ? counts.back() : longest_other;
    longest = (longest + 1) / 2;
  }
  std::vector<Shape> grid(patch.size());
  for (size_t axis = 0; axis < patch.size(); ++axis) {
    const double share = static_cast<double>(patch[axis].Count()) / static_cast<double>(counts[axis]);
    grid[axis].resize(counts[axis]);
    for (int64_t i = 0; i < counts[axis]; ++i) {
      const auto first = static_cast<int64_t>(share * static_cast<double>(i));
      const auto room = static_cast<int64_t>(share * static_cast<double>(i + 1)) - first;
      grid[axis][i] = patch[axis][first + static_cast<int64_t>(Jitter(i) * static_cast<double>(room))];
    }
  }
  return grid;
}

Shape PositionsOf(const std::vector<Shape>& grid, const Shape& strides) {
  Shape positions = {0};
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    Shape longer(positions.size() * grid[axis].size());
    auto next = longer.begin();
    for (const int64_t position : positions) {
      for (const int64_t index : grid[axis]) *next++ = position + index * strides[axis];
    }
    positions = std::move(longer);
  }
  return positions;
}

template <typename Word>
void GatherAt(const std::byte* data, std::span<const int64_t> positions, std::byte* to) {
  for (const int64_t position : positions) {
    StoreAt(to, LoadAt<Word>(data + position * sizeof(Word)));
    to += sizeof(Word);
  }
}

void ReadSide(const TensorView& view, std::span<const int64_t> positions, double Probe::*side, Probe* probes) {
  const size_t bytes = BytesOf(view.type);
  const auto gather = bytes == 1   ? GatherAt<uint8_t>
                      : bytes == 2 ? GatherAt<uint16_t>
                      : bytes == 4 ? GatherAt<uint32_t>
                                   : GatherAt<uint64_t>;
  const bool trims = NeedsTrims(view);
  std::array<std::byte, kJumpsBetweenTrims * sizeof(uint64_t)> stored;
  std::array<double, kJumpsBetweenTrims> values;
  while (!positions.empty()) {
    const size_t count = std::min(positions.size(), values.size());
    gather(view.data, positions.first(count), stored.data());
    DecodeVector(view.type, stored.data(), count, values.data());
    for (size_t i = 0; i < count; ++i) probes++->*side = values[i];
    positions = positions.subspan(count);
    if (trims) view.storage->DoneReading(view.Span());
  }
}

}  // namespace

ElementReader::ElementReader(const TensorView& view)
    : view_(&view), bytes_if_dense_(view.IsDense() ? BytesOf(view.type) : 0), trims_(NeedsTrims(view)) {}

double ElementReader::operator()(int64_t index) const {
  if (trims_ && (bytes_if_dense_ == 0 || std::abs(index - last_) > 1024) && ++jumps_ % kJumpsBetweenTrims == 0)
    view_->storage->DoneReading(view_->Span());
  last_ = index;
  return DecodeElement(view_->type,
                       bytes_if_dense_ > 0 ? view_->data + index * bytes_if_dense_ : view_->Element(index));
}

std::vector<Probe> SampleOf(const TensorView& golden, const TensorView& tested, const Region& region, int64_t most) {
  const double share = static_cast<double>(most) / static_cast<double>(VolumeOf(region));
  const Shape strides = RowMajorStrides(golden.shape);
  std::vector<Probe> sample;
  for (const Patch& patch : region) {
    const std::vector<Shape> grid =
        GridIn(patch, 1 + static_cast<int64_t>(share * static_cast<double>(VolumeOf(patch))));
    const Shape indices = PositionsOf(grid, strides);
    sample.resize(sample.size() + indices.size());
    Probe* added = &sample[sample.size() - indices.size()];
    for (size_t i = 0; i < indices.size(); ++i) added[i].index = indices[i];
    for (const auto& [view, side] : {std::pair(&golden, &Probe::golden), {&tested, &Probe::tested}}) {
      view->strides == strides ? ReadSide(*view, indices, side, added)
                               : ReadSide(*view, PositionsOf(grid, view->strides), side, added);
    }
  }
  return sample;
}

std::vector<Probe> ProbesAt(const TensorView& golden, const TensorView& tested, std::span<const int64_t> indices) {
  const ElementReader golden_at(golden);
  const ElementReader tested_at(tested);
  std::vector<Probe> probes;
  probes.reserve(indices.size());
  for (const int64_t index : indices) probes.push_back({index, golden_at(index), tested_at(index)});
  return probes;
}

}  // namespace dumpdiff
