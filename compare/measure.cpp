#include "compare/measure.h"

#include <cstring>

#include "compare/chunked_measure.h"
#include "compare/complex_modulus.h"
#include "compare/scalar_kernel.h"

namespace dumpdiff {
namespace {

bool AreRowsIdentical(const TensorView& a, const TensorView& b) {
  // The rows of a tile in a large tensor are too short for the processor to see them coming.
  constexpr size_t kBytesAhead = 8192;
  const size_t across = a.shape.size() - 2;
  const size_t rows = a.shape[across];
  const size_t bytes = a.shape.back() * BytesOf(a.type);
  const size_t a_pitch = a.strides[across] * BytesOf(a.type);
  const size_t b_pitch = b.strides[across] * BytesOf(b.type);
  const size_t ahead = kBytesAhead / bytes;
  for (int64_t first = 0, count = a.Count(); first < count; first += a.shape[across] * a.shape.back()) {
    const std::byte* a_rows = a.Element(first);
    const std::byte* b_rows = b.Element(first);
    for (size_t row = 0, fetched = 0; row < rows; ++row) {
      for (; fetched < std::min(row + ahead, rows); ++fetched)
        Prefetch<CacheLevel::kSecond>(a_rows + fetched * a_pitch, bytes);
      if (std::memcmp(a_rows + row * a_pitch, b_rows + row * b_pitch, bytes) != 0) return false;
    }
  }
  return true;
}

}  // namespace

Statistics Measure(const TensorView& golden, const TensorView& tested, const ElementTest& test) {
  if (test.by_modulus) {
    ElementTest of_parts = test;
    of_parts.by_modulus = false;
    Statistics statistics = Measure(golden, tested, of_parts);
    // A view that was cut or turned to try a hypothesis may no longer hold whole numbers.
    if (!golden.shape.empty() && golden.shape.back() == 2) RecountByModulus(golden, tested, test, statistics);
    return statistics;
  }
  return MeasureInChunks(golden, tested, test);
}

SideTotals MeasureAlone(const TensorView& tensor) { return Measure(tensor, tensor, {}).tested; }

bool Identical(const TensorView& a, const TensorView& b) {
  constexpr size_t kShortestRowInPlace = 64;
  if (a.type != b.type || a.shape != b.shape) return false;
  const ReadWindow window_a(a);
  const ReadWindow window_b(b);
  if (a.shape.size() > 1 && a.strides.back() == 1 && b.strides.back() == 1 && !(a.IsDense() && b.IsDense()) &&
      a.shape.back() * BytesOf(a.type) >= kShortestRowInPlace)
    return AreRowsIdentical(a, b);
  BlockReader reader(a, b);
  const int64_t count = a.Count();
  for (int64_t begin = 0; begin < count; begin += kBlockElements) {
    const PairBlock block = reader.Read(begin, count);
    if (std::memcmp(block.golden, block.tested, block.count * BytesOf(a.type)) != 0) return false;
  }
  return true;
}

}  // namespace dumpdiff
