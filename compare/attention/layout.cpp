#include "compare/attention/layout.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "compare/simd/vector_kernel.h"

namespace dumpdiff {
namespace {

constexpr std::array<std::string_view, 8> kLayoutNames = {"BNSD", "BSND",    "BSH",     "SBH",
                                                          "TND",  "PA_BNBD", "PA_BBND", "PA_NZ"};

const std::byte* TokenAt(const TensorView& bnsd, int64_t index, int64_t head, int64_t position) {
  const Shape& strides = bnsd.strides;
  return bnsd.data + (index * strides[0] + head * strides[1] + position * strides[2]) * BytesOf(bnsd.type);
}

}  // namespace

std::string_view NameOf(Layout layout) { return kLayoutNames[static_cast<size_t>(layout)]; }

std::optional<Layout> ParseLayout(std::string_view name) {
  std::string upper(name);
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const auto* const found = std::find(kLayoutNames.begin(), kLayoutNames.end(), upper);
  if (found == kLayoutNames.end()) return std::nullopt;
  return static_cast<Layout>(found - kLayoutNames.begin());
}

Shape StoredShape(Layout layout, const Shape& bnsd) {
  const auto [b, n, s, d] = std::array{bnsd[0], bnsd[1], bnsd[2], bnsd[3]};
  if (layout == Layout::kBsnd) return {b, s, n, d};
  if (layout == Layout::kBsh) return {b, s, n * d};
  if (layout == Layout::kSbh) return {s, b, n * d};
  if (layout == Layout::kTnd) return {b * s, n, d};
  return bnsd;
}

Shape LseShape(Layout layout, const Shape& bnsd) {
  return {bnsd.begin() + (layout == Layout::kTnd ? 1 : 0), bnsd.end() - 1};
}

Result<TensorView> ViewAsBnsd(const TensorView& stored, Layout layout, std::optional<int64_t> heads) {
  const size_t rank = layout == Layout::kBnsd || layout == Layout::kBsnd ? 4 : 3;
  if (stored.shape.size() != rank) return Fail("the shape {} is not {}", ShapeText(stored.shape), NameOf(layout));
  TensorView view = stored;
  if (layout == Layout::kTnd) {
    view.shape.insert(view.shape.begin(), 1);
    view.strides.insert(view.strides.begin(), 0);
  } else if (rank == 3) {
    if (!heads) return Fail("{} needs N1 or D in case.json, or q, to tell the heads apart", NameOf(layout));
    const int64_t hidden = stored.shape[2];
    if (*heads <= 0 || hidden % *heads != 0) return Fail("{} values cannot be {} heads", hidden, *heads);
    view.shape = {stored.shape[0], stored.shape[1], *heads, hidden / *heads};
    view.strides.insert(view.strides.begin() + 2, view.shape[3] * stored.strides[2]);
  }
  for (Shape* axes : {&view.shape, &view.strides}) {
    if (layout == Layout::kSbh) std::swap((*axes)[0], (*axes)[1]);
    if (layout != Layout::kBnsd) std::swap((*axes)[1], (*axes)[2]);
  }
  return view;
}

void DecodeToken(const TensorView& bnsd, int64_t index, int64_t head, int64_t position, double* values) {
  const std::byte* token = TokenAt(bnsd, index, head, position);
  if (bnsd.strides[3] == 1) return DecodeVector(bnsd.type, token, bnsd.shape[3], values);
  const size_t step = bnsd.strides[3] * BytesOf(bnsd.type);
  for (int64_t d = 0; d < bnsd.shape[3]; ++d) values[d] = DecodeElement(bnsd.type, token + d * step);
}

Tensor ToPaged(const TensorView& bnsd, const std::vector<Sequence>& sequences, Layout layout, const Pages& pages) {
  const int64_t heads = bnsd.shape[1];
  const int64_t size = bnsd.shape[3];
  const int64_t slots = pages.block_size;
  const int64_t group = layout == Layout::kPagedNz ? NzGroup(bnsd.type) : 1;
  Shape shape = {pages.blocks, heads, slots, size};
  if (layout == Layout::kPagedBbnd) shape = {pages.blocks, slots, heads, size};
  if (layout == Layout::kPagedNz) shape = {pages.blocks, heads, slots / group, size, group};
  const size_t bytes = BytesOf(bnsd.type);
  std::vector<std::byte> elements(ElementCount(shape) * bytes);
  for (size_t batch = 0; batch < sequences.size(); ++batch) {
    const Sequence& sequence = sequences[batch];
    for (int64_t head = 0; head < heads; ++head) {
      for (int64_t position = 0; position < sequence.used; ++position) {
        const int64_t block = pages.table[batch][position / slots];
        const int64_t slot = position % slots;
        const int64_t first = layout == Layout::kPagedBbnd
                                  ? ((block * slots + slot) * heads + head) * size
                                  : ((block * heads + head) * slots + slot - slot % group) * size + slot % group;
        const std::byte* token = TokenAt(bnsd, sequence.index, head, sequence.start + position);
        for (int64_t d = 0; d < size; ++d)
          std::memcpy(&elements[(first + d * group) * bytes], token + d * bytes, bytes);
      }
    }
  }
  return Tensor::Owning(std::move(elements), bnsd.type, std::move(shape));
}

}  // namespace dumpdiff
