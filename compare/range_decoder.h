#pragma once

#include <array>

#include "compare/scalar_kernel.h"
#include "compare/simd/vector_kernel.h"

namespace dumpdiff {

// Decodes a flat range of a view, a block at a time.
class RangeDecoder {
 public:
  RangeDecoder(const TensorView& view, int64_t begin, int64_t end) : view_(view), window_(Part(view, begin, end)) {}

  const std::byte* Stored(int64_t first, size_t count) {
    return view_.Read(first, static_cast<int64_t>(count), gathered_.data());
  }

  double* Decode(int64_t first, size_t count) {
    DecodeVector(view_.type, Stored(first, count), count, values_.data());
    return values_.data();
  }

 private:
  static TensorView Part(const TensorView& view, int64_t begin, int64_t end) {
    return view.IsDense() ? TensorView::Dense(view.Element(begin), view.type, {end - begin}, view.storage) : view;
  }

  const TensorView& view_;
  ReadWindow window_;
  std::array<std::byte, kBlockElements * 8> gathered_;
  std::array<double, kBlockElements> values_;
};

}  // namespace dumpdiff
