#include "compare/simd/marking_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compare/simd/marking_kernel.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h

#include <hwy/highway.h>

#include <bit>

#include "compare/simd/lanes-inl.h"
#include "compare/simd/vector_kernel.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

template <typename T>
HWY_INLINE uint64_t BitsOf(hn::Mask<Tag<T>> mask) {
  std::array<uint8_t, 8> bytes{};
  hn::StoreMaskBits(Tag<T>(), mask, bytes.data());
  return bytes[0] | uint64_t{bytes[1]} << 8;  // a vector has at most 16 lanes
}

// ErrorLimit::At. Beyond the range of T, a constant is infinite.
template <typename T>
HWY_INLINE Vector<T> LimitAt(const ErrorLimit& limit, Vector<T> size) {
  const auto set = [](double value) HWY_ATTR { return hn::Set(Tag<T>(), static_cast<T>(value)); };
  const auto on = [&](const ErrorLimit::Line& line)
                      HWY_ATTR { return hn::Add(hn::Mul(set(line.slope), size), set(line.base)); };
  return hn::Min(hn::Max(on(limit.floor), hn::Min(on(limit.tolerated), set(limit.cap))), on(limit.ceiling));
}

// Of 64 elements.
HWY_INLINE uint64_t MarksOfWord(const double* golden, const double* tested, const ErrorLimit& limit) {
  const Tag<double> d;
  uint64_t marked = 0;
  Vector<double> error_sum = hn::Zero(d);
  for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
    const Vector<double> value = hn::LoadU(d, golden + i);
    const Vector<double> error = hn::Abs(hn::Sub(hn::LoadU(d, tested + i), value));
    marked |= BitsOf<double>(hn::Gt(error, LimitAt<double>(limit, hn::Abs(value)))) << i;
    error_sum = hn::Add(error_sum, error);
  }
  if (hn::AllTrue(d, hn::Lt(error_sum, hn::Set(d, HUGE_VAL)))) return marked;
  marked = 0;
  for (size_t i = 0; i < 64; ++i) marked |= uint64_t{IsMarked(golden[i], tested[i], limit)} << i;
  return marked;
}

// It marks whole words only. The limit is a copy, so that the stores do not force it to be reloaded.
void MarkDoublesOnTarget(const double* golden, const double* tested, size_t count, const ErrorLimit limit,
                         uint64_t* marks) {
  for (size_t i = 0; i + 64 <= count; i += 64) marks[i / 64] = MarksOfWord(golden + i, tested + i, limit);
}

// `first` is a multiple of 64.
HWY_NOINLINE void DecodeAndMark(const PairBlock& block, size_t first, size_t end, const ErrorLimit& limit,
                                uint64_t* marks) {
  Buffer<double, 512> golden;
  Buffer<double, 512> tested;
  for (; first < end; first += golden.size()) {
    const size_t count = std::min(golden.size(), end - first);
    DecodeVector(block.golden_type, block.Golden(first), count, golden.data());
    DecodeVector(block.tested_type, block.Tested(first), count, tested.data());
    MarkErrors({golden.data(), count}, {tested.data(), count}, limit, marks + first / 64);
    if (!block.Has64BitIntegers()) continue;
    // Beyond 2^53, two integers that differ can be the same double.
    for (size_t i = first; i < first + count; ++i) {
      const double size = std::abs(golden[i - first]);
      if (size < 0x1p53) continue;
      marks[i / 64] |= uint64_t{block.Difference(i) > limit.At(size)} << i % 64;
    }
  }
}

// Leaves a word to the doubles if it has an error that is NaN, or so near its limit that rounding could decide.
template <class Loader>
void MarkInFloats(const PairBlock& block, const ErrorLimit limit, uint64_t* marks) {
  const Tag<float> d;
  const Vector<float> margin = hn::Set(d, 1e-6F);
  const Vector<float> underflow = hn::Set(d, 1e-37F);
  uint64_t unsure_words = 0;
  for (size_t word = 0, words = block.count / 64; word < words; ++word) {
    uint64_t marked = 0;
    auto are_sure = hn::FirstN(d, hn::Lanes(d));
    for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
      const Vector<float> golden = Loader::Load(block.golden, 64 * word + i);
      const Vector<float> error = hn::Abs(hn::Sub(Loader::Load(block.tested, 64 * word + i), golden));
      const Vector<float> most = LimitAt<float>(limit, hn::Abs(golden));
      marked |= BitsOf<float>(hn::Gt(error, most)) << i;
      const auto is_far = hn::Gt(hn::Abs(hn::Sub(error, most)), hn::MulAdd(error, margin, underflow));
      are_sure = hn::And(are_sure, hn::Or(is_far, hn::Eq(error, hn::Zero(d))));
    }
    marks[word] = marked;
    unsure_words |= uint64_t{!hn::AllTrue(d, are_sure)} << word;
  }
  static_assert(kBlockElements <= size_t{64} * 64);
  for (; unsure_words != 0; unsure_words &= unsure_words - 1) {
    const size_t first = size_t{64} * std::countr_zero(unsure_words);
    DecodeAndMark(block, first, first + 64, limit, marks);
  }
  DecodeAndMark(block, block.count / 64 * 64, block.count, limit, marks);
}

// Whether floats give the limit within a few roundings.
bool FitsFloats(const ErrorLimit& limit) {
  return limit.cap >= 0 &&
         std::ranges::all_of(std::array{limit.floor, limit.tolerated, limit.ceiling}, [](ErrorLimit::Line line) {
           return line.base >= 0 && (line.slope == 0 || (line.slope > 1e-30 && line.slope < 1e30));
         });
}

void MarkBlockOnTarget(const PairBlock& block, const ErrorLimit& limit, uint64_t* marks) {
  if (block.golden_type == block.tested_type && FitsFloats(limit)) {
    if (block.golden_type == ElementType::kFloat16) return MarkInFloats<Float16Loader>(block, limit, marks);
    if (block.golden_type == ElementType::kBFloat16) return MarkInFloats<BFloat16Loader>(block, limit, marks);
    if (block.golden_type == ElementType::kFloat32) return MarkInFloats<NativeLoader<float>>(block, limit, marks);
  }
  DecodeAndMark(block, 0, block.count, limit, marks);
}

// Returns how many elements it marked, which is whole words.
size_t MarkNearOnTarget(const double* values, size_t count, double target, double distance, uint64_t* marks) {
  const Tag<double> d;
  size_t done = 0;
  for (; done + 64 <= count; done += 64) {
    uint64_t marked = 0;
    for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
      const Vector<double> apart = hn::Abs(hn::Sub(hn::LoadU(d, values + done + i), hn::Set(d, target)));
      marked |= BitsOf<double>(hn::Le(apart, hn::Set(d, distance))) << i;
    }
    marks[done / 64] = marked;
  }
  return done;
}

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dumpdiff {

HWY_EXPORT(MarkDoublesOnTarget);
HWY_EXPORT(MarkBlockOnTarget);
HWY_EXPORT(MarkNearOnTarget);

void MarkErrors(std::span<const double> golden, std::span<const double> tested, const ErrorLimit& limit,
                uint64_t* marks) {
  HWY_DYNAMIC_DISPATCH(MarkDoublesOnTarget)(golden.data(), tested.data(), golden.size(), limit, marks);
  size_t i = golden.size() / 64 * 64;
  if (i < golden.size()) marks[i / 64] = 0;
  for (; i < golden.size(); ++i) marks[i / 64] |= uint64_t{IsMarked(golden[i], tested[i], limit)} << i % 64;
}

void MarkErrors(const PairBlock& block, const ErrorLimit& limit, uint64_t* marks) {
  HWY_DYNAMIC_DISPATCH(MarkBlockOnTarget)(block, limit, marks);
}

void MarkNear(std::span<const double> values, double target, double distance, uint64_t* marks) {
  size_t i = HWY_DYNAMIC_DISPATCH(MarkNearOnTarget)(values.data(), values.size(), target, distance, marks);
  if (i < values.size()) marks[i / 64] = 0;
  for (; i < values.size(); ++i) marks[i / 64] |= uint64_t{std::abs(values[i] - target) <= distance} << i % 64;
}

}  // namespace dumpdiff
#endif
