// How attention tensors are stored. The logical element is (batch, head, position, d).
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/core/tensor_view.h"

namespace dumpdiff {

// The paged ones hold only keys and values.
enum class Layout : uint8_t { kBnsd, kBsnd, kBsh, kSbh, kTnd, kPagedBnbd, kPagedBbnd, kPagedNz };

inline bool IsPaged(Layout layout) { return layout >= Layout::kPagedBnbd; }
std::string_view NameOf(Layout layout);
std::optional<Layout> ParseLayout(std::string_view name);

// The tokens of one batch in a BNSD tensor. TND packs all batches into index 0 of the first axis.
struct Sequence {
  int64_t index = 0;  // on the first axis
  int64_t start = 0;
  int64_t length = 0;
  int64_t used = 0;  // how many of its tokens are real
};

// The shape in which an unpaged layout stores a tensor of the shape `bnsd`.
Shape StoredShape(Layout layout, const Shape& bnsd);

// (B, N, S), or (N, T) for TND.
Shape LseShape(Layout layout, const Shape& bnsd);

// The same elements with the axes (B, N, S, D), uncopied. BSH and SBH need the number of heads.
Result<TensorView> ViewAsBnsd(const TensorView& stored, Layout layout, std::optional<int64_t> heads);

// A dense copy of a BNSD tensor in an unpaged layout.
Tensor InLayout(const TensorView& bnsd, Layout layout);

// Decodes the D values of one token of a BNSD view.
void DecodeToken(const TensorView& bnsd, int64_t index, int64_t head, int64_t position, double* values);

struct Pages {
  int64_t block_size = 0;
  int64_t blocks = 0;
  std::vector<std::vector<int64_t>> table;  // the blocks of each sequence; enough for its used tokens
};

// The used tokens of dense keys or values in a paged layout. Other slots are zero. PA_NZ needs a D that is a
// multiple of NzGroup.
Tensor ToPaged(const TensorView& bnsd, const std::vector<Sequence>& sequences, Layout layout, const Pages& pages);

// Dense BNSD keys or values from a paged layout, with `used` tokens in each batch and zeros after them.
Result<Tensor> FromPaged(const TensorView& paged, Layout layout, const std::vector<std::vector<int64_t>>& table,
                         const std::vector<int64_t>& used);

inline int64_t NzGroup(ElementType type) { return static_cast<int64_t>(32 / BytesOf(type)); }

}  // namespace dumpdiff
