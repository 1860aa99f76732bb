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

// A paged tensor with the axes (block, head, slot, group of d, d in its group).
TensorView PagesOf(TensorView paged, Layout layout) {
  if (layout != Layout::kPagedNz) {
    paged.shape.insert(paged.shape.begin() + 3, 1);
    paged.strides.insert(paged.strides.begin() + 3, 0);
  }
  for (Shape* axes : {&paged.shape, &paged.strides}) {
    if (layout == Layout::kPagedBbnd) std::swap((*axes)[1], (*axes)[2]);
    if (layout == Layout::kPagedNz) std::swap((*axes)[2], (*axes)[3]);
  }
  return paged;
}

const std::byte* PagedElement(const TensorView& pages, int64_t block, int64_t head, int64_t slot, int64_t d) {
  const int64_t group = pages.shape[4];
  return TokenAt(pages, block, head, slot) +
         (d / group * pages.strides[3] + d % group * pages.strides[4]) * BytesOf(pages.type);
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

Tensor InLayout(const TensorView& bnsd, Layout layout) {
  TensorView turned = bnsd;
  for (Shape* axes : {&turned.shape, &turned.strides}) {
    if (layout != Layout::kBnsd) std::swap((*axes)[1], (*axes)[2]);
    if (layout == Layout::kSbh) std::swap((*axes)[0], (*axes)[1]);
  }
  return Tensor::Owning(DenseCopy(turned), bnsd.type, StoredShape(layout, bnsd.shape));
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
  const int64_t group = NzGroup(bnsd.type);
  Shape shape = {pages.blocks, heads, slots, size};
  if (layout == Layout::kPagedBbnd) shape = {pages.blocks, slots, heads, size};
  if (layout == Layout::kPagedNz) shape = {pages.blocks, heads, size / group, slots, group};
  const size_t bytes = BytesOf(bnsd.type);
  std::vector<std::byte> elements(ElementCount(shape) * bytes);
  const TensorView target = PagesOf(TensorView::Dense(elements.data(), bnsd.type, shape), layout);
  for (size_t batch = 0; batch < sequences.size(); ++batch) {
    const Sequence& sequence = sequences[batch];
    for (int64_t head = 0; head < heads; ++head) {
      for (int64_t position = 0; position < sequence.used; ++position) {
        const int64_t block = pages.table[batch][position / slots];
        const std::byte* token = TokenAt(bnsd, sequence.index, head, sequence.start + position);
        for (int64_t d = 0; d < size; ++d)
          std::memcpy(&elements[PagedElement(target, block, head, position % slots, d) - target.data],
                      token + d * bytes, bytes);
      }
    }
  }
  return Tensor::Owning(std::move(elements), bnsd.type, std::move(shape));
}

Result<Tensor> FromPaged(const TensorView& paged, Layout layout, const std::vector<std::vector<int64_t>>& table,
                         const std::vector<int64_t>& used) {
  if (paged.shape.size() != (layout == Layout::kPagedNz ? 5 : 4) || paged.Count() == 0)
    return Fail("the shape {} is not {}", ShapeText(paged.shape), NameOf(layout));
  if (used.empty() || table.size() != used.size()) return Fail("block_table must have {} rows", used.size());
  const TensorView pages = PagesOf(paged, layout);
  const int64_t slots = pages.shape[2];
  for (size_t batch = 0; batch < used.size(); ++batch) {
    const int64_t needed = (used[batch] + slots - 1) / slots;
    const auto exists = [&](int64_t block) { return block >= 0 && block < pages.shape[0]; };
    if (used[batch] < 0 || needed > std::ssize(table[batch]) ||
        !std::all_of(table[batch].begin(), table[batch].begin() + needed, exists))
      return Fail("row {} of block_table must start with {} of the {} blocks", batch, needed, pages.shape[0]);
  }
  const Shape shape = {std::ssize(used), pages.shape[1], std::ranges::max(used), pages.shape[3] * pages.shape[4]};
  if (CheckedElementCount(shape).value_or(INT64_MAX) > UINT32_MAX)
    return Fail("the shape {} is too large", ShapeText(shape));
  const size_t bytes = BytesOf(paged.type);
  std::vector<std::byte> elements(ElementCount(shape) * bytes);
  for (int64_t line = 0; line < shape[0] * shape[1]; ++line) {
    const int64_t batch = line / shape[1];
    for (int64_t position = 0; position < used[batch]; ++position) {
      for (int64_t d = 0; d < shape[3]; ++d) {
        std::memcpy(&elements[((line * shape[2] + position) * shape[3] + d) * bytes],
                    PagedElement(pages, table[batch][position / slots], line % shape[1], position % slots, d), bytes);
      }
    }
  }
  return Tensor::Owning(std::move(elements), paged.type, shape);
}

}  // namespace dumpdiff
