#include "compare/measure.h"

#include <cstring>

#include "compare/chunked_measure.h"
#include "compare/complex_modulus.h"
#include "compare/scalar_kernel.h"
#include "compare/simd/identity_kernel.h"

namespace dumpdiff {
namespace {

bool AreRowsIdentical(const TensorView& a, const TensorView& b) {
  const size_t across = a.shape.size() - 2;
  const size_t bytes = BytesOf(a.type);
  for (int64_t first = 0, count = a.Count(); first < count; first += a.shape[across] * a.shape.back()) {
    if (!HaveSameBytes({a.Element(first), a.strides[across] * bytes}, {b.Element(first), b.strides[across] * bytes},
                       a.shape[across], a.shape.back() * bytes))
      return false;
  }
  return true;
}

}  // namespace

Statistics Measure(const TensorView& golden, const TensorView& tested, const ElementTest& test, TwinCheck* twin) {
  if (test.by_modulus) {
    ElementTest of_parts = test;
    of_parts.by_modulus = false;
    Statistics statistics = Measure(golden, tested, of_parts);
    // A view that was cut or turned to try a hypothesis may no longer hold whole numbers.
    if (!golden.shape.empty() && golden.shape.back() == 2) RecountByModulus(golden, tested, test, statistics);
    return statistics;
  }
  return MeasureInChunks(golden, tested, test, twin);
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
