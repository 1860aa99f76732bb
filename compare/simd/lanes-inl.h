// Loading and reducing vectors. Included once per target, as are the other -inl.h files.
#if defined(DUMPDIFF_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DUMPDIFF_LANES_INL_H
#undef DUMPDIFF_LANES_INL_H
#else
#define DUMPDIFF_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <array>

#include "compare/scalar_kernel.h"

HWY_BEFORE_NAMESPACE();
namespace dumpdiff::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Capped so that buffers sized for 512-bit vectors also serve the widest SVE.
template <typename T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;

inline constexpr size_t kMostLanes = 16;

template <typename T, size_t kSize = kBlockElements>
struct alignas(64) Buffer : std::array<T, kSize> {};

template <typename T>
HWY_INLINE T LargestLane(Vector<T> lanes) {
  return hn::GetLane(hn::MaxOfLanes(Tag<T>(), lanes));
}

// Floats that are not negative are ordered as their bits are, and some processors have twice the units for integers.
template <typename T>
HWY_INLINE void KeepTwoLargest(Vector<T> values, Vector<T>& first, Vector<T>& second) {
  const hn::Rebind<std::conditional_t<sizeof(T) == 4, int32_t, T>, Tag<T>> ordered;
  const auto value = hn::BitCast(ordered, values);
  const auto largest = hn::BitCast(ordered, first);
  second = hn::BitCast(Tag<T>(), hn::Max(hn::BitCast(ordered, second), hn::Min(largest, value)));
  first = hn::BitCast(Tag<T>(), hn::Max(largest, value));
}

// On AVX2, Highway 1.0.3's Compress copies a table of 1 KiB to the stack at every call.
template <typename T>
HWY_INLINE Vector<T> ChosenFirst(Vector<T> values, hn::Mask<Tag<T>> chosen) {
#if HWY_TARGET == HWY_AVX2
  constexpr size_t kLanes = 32 / sizeof(T);
  alignas(64) static constexpr auto kOrders = [] {
    std::array<std::array<hwy::MakeSigned<T>, kLanes>, 1 << kLanes> orders{};
    for (size_t bits = 0; bits < orders.size(); ++bits) {
      for (size_t lane = 0, place = 0; lane < kLanes; ++lane) {
        if ((bits >> lane & 1) != 0) orders[bits][place++] = lane;
      }
    }
    return orders;
  }();
  std::array<uint8_t, 8> bits;
  hn::StoreMaskBits(Tag<T>(), chosen, bits.data());
  return hn::TableLookupLanes(values, hn::SetTableIndices(Tag<T>(), kOrders[bits[0]].data()));
#else
  return hn::Compress(values, chosen);
#endif
}

HWY_INLINE Vector<double> LoadWide(const double* at) { return hn::Load(Tag<double>(), at); }

HWY_INLINE Vector<double> LoadWide(const float* at) {
  return hn::PromoteTo(Tag<double>(), hn::Load(hn::Rebind<float, Tag<double>>(), at));
}

// Sums in float64, but for two levels of pairs. `count` is a multiple of the lane count of T.
template <typename T>
HWY_INLINE double SumWide(const T* values, size_t count) {
  const Tag<T> d;
  const size_t lanes = hn::Lanes(d);
  Vector<double> sum = hn::Zero(Tag<double>());
  Buffer<T, kMostLanes> some;
  for (size_t i = 0; i < count;) {
    const bool has_four = i + 4 * lanes <= count;
    const auto at = [&](size_t vector) HWY_ATTR { return hn::Load(d, values + i + vector * lanes); };
    hn::Store(has_four ? hn::Add(hn::Add(at(0), at(1)), hn::Add(at(2), at(3))) : at(0), d, some.data());
    for (size_t lane = 0; lane < lanes; lane += hn::Lanes(Tag<double>())) sum = hn::Add(sum, LoadWide(&some[lane]));
    i += has_four ? 4 * lanes : lanes;
  }
  return hn::GetLane(hn::SumOfLanes(Tag<double>(), sum));
}

// Two adjacent vectors' worth of elements, in any order that is the same for both sides.
template <class Loader, typename Lanes>
HWY_INLINE void LoadTwo(const std::byte* elements, size_t index, Lanes& first, Lanes& second) {
  const hn::DFromV<Lanes> d;
  if constexpr (Loader::kIsUpperHalf) {
    const hn::RebindToUnsigned<decltype(d)> du;
    const auto codes = hn::LoadU(du, reinterpret_cast<const uint32_t*>(elements + 2 * index));
    first = hn::BitCast(d, hn::ShiftLeft<16>(codes));
    second = hn::BitCast(d, hn::And(codes, hn::Set(du, 0xFFFF0000)));
  } else {
    first = Loader::Load(elements, index);
    second = Loader::Load(elements, index + hn::Lanes(d));
  }
}

template <typename T>
struct NativeLoader {
  static constexpr bool kIsUpperHalf = false;
  static constexpr size_t kBytes = sizeof(T);
  static HWY_INLINE Vector<T> Load(const std::byte* elements, size_t index) {
    return hn::LoadU(Tag<T>(), reinterpret_cast<const T*>(elements) + index);
  }
};

HWY_INLINE hn::Vec<hn::Rebind<uint32_t, Tag<float>>> Load16BitCodes(const std::byte* elements, size_t index) {
  const auto codes = hn::LoadU(hn::Rebind<uint16_t, Tag<float>>(), reinterpret_cast<const uint16_t*>(elements) + index);
  return hn::PromoteTo(hn::Rebind<uint32_t, Tag<float>>(), codes);
}

struct BFloat16Loader {
  static constexpr bool kIsUpperHalf = true;  // of a float32
  static constexpr size_t kBytes = 2;
  static HWY_INLINE Vector<float> Load(const std::byte* elements, size_t index) {
    return hn::BitCast(Tag<float>(), hn::ShiftLeft<16>(Load16BitCodes(elements, index)));
  }
};

struct Float16Loader {
  static constexpr bool kIsUpperHalf = false;
  static constexpr size_t kBytes = 2;
  static HWY_INLINE Vector<float> Load(const std::byte* elements, size_t index) {
    const Tag<float> d;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
    const hn::Rebind<hwy::float16_t, Tag<float>> half;
    return hn::PromoteTo(d, hn::LoadU(half, reinterpret_cast<const hwy::float16_t*>(elements) + index));
#else
    // Highway 1.0.3 loses infinities and NaN where it has no conversion instruction; this is Float16Value in lanes.
    const hn::Rebind<uint32_t, Tag<float>> du;
    const auto codes = Load16BitCodes(elements, index);
    const auto sign = hn::ShiftLeft<16>(hn::And(codes, hn::Set(du, 0x8000)));
    const auto shifted = hn::ShiftLeft<13>(hn::And(codes, hn::Set(du, 0x7FFF)));
    const auto exponent = hn::And(codes, hn::Set(du, 0x7C00));
    const auto subnormal = hn::Sub(hn::BitCast(d, hn::Add(shifted, hn::Set(du, 113U << 23))), hn::Set(d, 0x1p-14F));
    const auto bias =
        hn::IfThenElse(hn::Eq(exponent, hn::Set(du, 0x7C00)), hn::Set(du, 224U << 23), hn::Set(du, 112U << 23));
    const auto magnitude =
        hn::IfThenElse(hn::Eq(exponent, hn::Zero(du)), hn::BitCast(du, subnormal), hn::Add(shifted, bias));
    return hn::BitCast(d, hn::Or(sign, magnitude));
#endif
  }
};

// A block is walked in groups of a few vectors. Each lane sums one group in its own precision, which loses under 1e-6
// in float32, and the groups are summed in float64.
template <typename T>
struct Groups {
  static constexpr size_t kMostPartials = kBlockElements / 16 + 2 * kMostLanes;
  using Partials = Buffer<T, kMostPartials>;

  static size_t LargestSize() { return 16 * hn::Lanes(Tag<T>()); }

  explicit Groups(size_t elements) : count(elements), size(LargestSize()) {
    // Short blocks get short groups, so that there are still enough group maxima to bound the largest errors.
    for (size_t enough = kBlockElements / 2; count <= enough && size > 2 * hn::Lanes(Tag<T>()); enough /= 2) size /= 2;
  }

  // Of all groups together.
  size_t Lanes() const { return (count + size - 1) / size * hn::Lanes(Tag<T>()); }

  size_t count;  // a multiple of two vectors
  size_t size;
};

}  // namespace dumpdiff::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
