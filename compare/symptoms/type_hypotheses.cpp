// Ideas in which the bits are right, but were read in another type or did not fit in theirs.
#include <fmt/core.h>

#include "compare/symptoms/hypothesis.h"

namespace dumpdiff {
namespace {

using enum ElementType;

constexpr std::array kConfusedTypes = {kFloat16,  kBFloat16, kFloat32, kFloat64, kFloat8E4M3, kFloat8E5M2,
                                       kHiFloat8, kInt8,     kUint8,   kInt16,   kInt32,      kInt64};

bool RoundsTo(double exact, double rounded, ElementType type, const Evidence& evidence) {
  const double step = IsFloat(type) ? std::ldexp(EpsilonOf(type), InfoOf(type).least_exponent) : 0.5;
  const double share = 2 * std::min(std::max(EpsilonOf(type), evidence.scale.Epsilon()), 1.0 / 16) + 1e-5;
  const double noise = evidence.scale.Epsilon() * evidence.moments.GoldenRms();
  return std::abs(exact - rounded) <= share * std::abs(exact) + step + std::min(noise, std::abs(exact) / 2);
}

// Bytes of one side, taken as a row-major tensor of another type. Null past their end.
const std::byte* ElementAs(ElementType type, const TensorView& view, int64_t index) {
  if (BytesOf(type) == BytesOf(view.type)) return view.Element(index);
  return (index + 1) * BytesOf(type) <= view.Count() * BytesOf(view.type) ? view.data + index * BytesOf(type) : nullptr;
}

void TryReinterpreting(const Evidence& evidence, Contest& contest) {
  const ElementType own = evidence.tested.type;
  // A value keeps its leading bits in a type with the same exponent, so small errors would fit by chance.
  const auto is_gross = [](const Probe& probe) { return !(std::abs(probe.Error()) < std::abs(probe.golden) / 8); };
  if (2 * std::ranges::count_if(evidence.probes, is_gross) < std::ssize(evidence.probes)) return;
  const bool is_whole =
      evidence.IsEverywhere() && evidence.tested.IsDense() && evidence.location.filling == Filling::kEven;
  for (const ElementType type : kConfusedTypes) {
    const bool same_size = BytesOf(type) == BytesOf(own);
    if (type == own || (same_size ? !IsFloat(type) && !IsFloat(own) : !is_whole)) continue;
    const auto stored_as = [&](const Probe& element) {
      const std::byte* bits = ElementAs(type, evidence.tested, element.index);
      const bool fits = bits == nullptr || RoundsTo(element.golden, DecodeElement(type, bits), type, evidence);
      return fits ? element.tested : element.golden;
    };
    const auto read_as = [&](const Probe& element) {
      const std::byte* bits = ElementAs(type, evidence.golden, element.index);
      return bits == nullptr ? element.tested : DecodeElement(type, bits);
    };
    // Zero bits are zero in every type, so they prove nothing; and one miss among the first few is enough.
    const auto is_promising = [&](auto predict, const TensorView& read) {
      int hits = 0;
      for (const Probe& probe : evidence.probes) {
        if (ElementAs(type, read, probe.index) == nullptr || std::abs(probe.golden) < evidence.moments.GoldenRms() / 64)
          continue;
        const double predicted = predict(probe);
        if (!SameValue(predicted, probe.tested) && !(std::abs(predicted - probe.tested) <= std::abs(predicted) / 64))
          return false;
        if (predicted != 0 && ++hits == 4) return true;
      }
      return false;
    };
    if (is_promising(stored_as, evidence.tested)) {
      contest.Enter(
          {Symptom::kReinterpreted, fmt::format("{} bits in a {} tensor", NameOf(type), NameOf(own)), stored_as});
    } else if (BytesOf(type) == BytesOf(evidence.golden.type) && is_promising(read_as, evidence.golden)) {
      contest.Enter({Symptom::kReinterpreted,
                     fmt::format("{} bits were read as {}", NameOf(evidence.golden.type), NameOf(type)), read_as});
    }
  }
}

// A golden that saturates has forgotten how far beyond the limit its value was. The wrapped one lies at the far end.
void TryWrappingAtLimits(const Evidence& evidence, Contest& contest) {
  const auto least = static_cast<double>(evidence.statistics.golden.min);
  const auto most = static_cast<double>(evidence.statistics.golden.max);
  for (const auto& [low, high] : {std::pair(-128.0, 127.0), {0, 255}, {-8, 7}, {-32768, 32767}, {0, 65535}}) {
    if (least < low || most > high) continue;
    const auto at_limit = [low = low, high = high](const Probe& element) {
      return element.golden == high || element.golden == low || (low < 0 && element.golden == low + 1);
    };
    const auto is_across = [&, half = (high - low) / 2](const Probe& probe) {
      return at_limit(probe) && std::abs(probe.Error()) > half;
    };
    const auto [lowest, highest] = std::ranges::minmax(evidence.probes, {}, &Probe::tested);
    const auto near_far_end = [&, span = high - low](const Probe& probe) {
      return std::abs(probe.Error()) > span * 0.8;
    };
    if (3 * std::ranges::count_if(evidence.probes, is_across) < 2 * std::ssize(evidence.probes) ||
        std::ranges::none_of(evidence.probes, near_far_end) || lowest.tested < low || highest.tested > high ||
        lowest.tested == highest.tested || least == most) {
      continue;
    }
    contest.Enter({Symptom::kWrapped,
                   fmt::format("values beyond {} and {} wrap around instead of saturating", low, high),
                   [&](const Probe& element) { return at_limit(element) ? element.tested : element.golden; }});
  }
}

void TryWrappingIntegers(const Evidence& evidence, Contest& contest) {
  for (const int bits : {32, 16, 8}) {
    const double modulus = std::ldexp(1, bits);
    const auto predict = [=](const Probe& element) {
      return element.golden + modulus * std::nearbyint(element.Error() / modulus);
    };
    const auto is_exact = [&](const Probe& probe) {
      return std::abs(predict(probe) - probe.tested) <= 1 && std::abs(probe.Error()) > 1;
    };
    // One such element could be chance, or a flipped bit.
    if (evidence.location.wrong < 3 || !std::ranges::all_of(evidence.probes, is_exact)) continue;
    const auto [lowest, highest] = std::ranges::minmax(evidence.probes, {}, &Probe::tested);
    if (highest.tested - lowest.tested >= modulus || lowest.tested == highest.tested) continue;
    if (contest.Enter({Symptom::kWrapped, fmt::format("off by multiples of 2^{}", bits), predict})) return;
  }
}

// A scale turned the integers into floats, and may differ from channel to channel. Read with the wrong sign, an
// integer k of n bits is 2^n off, so golden / error * 2^n gives k back.
void TryWrappingBeforeScaling(const Evidence& evidence, Contest& contest) {
  const auto steps_of = [](const Probe& element, double modulus) {
    return -element.golden / element.Error() * modulus;
  };
  const bool read_unsigned = steps_of(evidence.probes.front(), 1) <= 0.5;
  const auto wraps = [&](const Probe& element) {
    const double share = steps_of(element, 1);
    return read_unsigned ? element.golden < 0 && share > 0 && share < 0.505
                         : element.golden > 0 && share > 0.495 && share < 1;
  };
  if (evidence.location.wrong < 16 || !std::ranges::all_of(evidence.probes, wraps)) return;
  const auto [least, most] =
      std::ranges::minmax(evidence.probes, {}, [&](const Probe& probe) { return steps_of(probe, 1); });
  if (steps_of(most, 1) - steps_of(least, 1) < 0.05) return;
  const double error = evidence.probes.front().Error();
  const bool one_scale = std::ranges::all_of(
      evidence.probes, [&](const Probe& probe) { return evidence.Accounts(probe.golden + error, probe); });
  for (const int bits : {4, 8, 16}) {
    const double modulus = std::ldexp(1, bits);
    const double doubt = modulus * (evidence.scale.Epsilon() / 2 + 1e-7);
    const auto is_whole = [&](const Probe& probe) {
      return std::abs(std::remainder(steps_of(probe, modulus), 1)) <= doubt;
    };
    // Where the type is too coarse to show the integers, only one error for all is telling.
    if (doubt < 0.25 ? !std::ranges::all_of(evidence.probes, is_whole) : !one_scale) continue;
    const auto predict = [&](const Probe& element) {
      if (wraps(element)) return element.tested;
      const double edge = read_unsigned ? 0 : one_scale ? -error / 2 : HUGE_VAL;
      return (read_unsigned ? element.golden < edge : element.golden > edge) ? element.golden + error : element.golden;
    };
    contest.Enter({Symptom::kWrapped,
                   fmt::format("off by 2^{} steps of a quantised value: {}", bits,
                               read_unsigned ? "signed was read as unsigned" : "unsigned was read as signed"),
                   predict});
    return;
  }
}

}  // namespace

void TryWrongTypes(const Evidence& evidence, Contest& contest) {
  if (!contest.IsSettled()) TryReinterpreting(evidence, contest);
  if (contest.IsSettled() || evidence.statistics.UnsharedNonFinite() > 0) return;
  const auto is_integral = [](const Probe& probe) {
    return probe.golden == std::floor(probe.golden) && probe.tested == std::floor(probe.tested);
  };
  if (!IsFloat(evidence.tested.type) || std::ranges::all_of(evidence.probes, is_integral)) {
    TryWrappingIntegers(evidence, contest);
    if (evidence.location.wrong >= 3) TryWrappingAtLimits(evidence, contest);
  }
  if (!contest.Winner() && IsFloat(evidence.tested.type)) TryWrappingBeforeScaling(evidence, contest);
}

}  // namespace dumpdiff
