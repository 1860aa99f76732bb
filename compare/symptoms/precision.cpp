#include "compare/symptoms/precision.h"

#include <fmt/core.h>

#include <bit>

#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

struct Grid {
  std::string_view name;
  int fraction_bits;
  int least_exponent;

  double Epsilon() const { return std::ldexp(1.0, -fraction_bits); }
  bool Holds(double value) const {
    const bool fits_fraction = std::bit_cast<uint64_t>(value) << (12 + fraction_bits) == 0;
    if (!fits_fraction || least_exponent < -100 || std::abs(value) >= 1) return fits_fraction;
    const double steps = std::ldexp(value, fraction_bits - least_exponent);
    return steps == std::floor(steps);
  }
};

// The coarsest first.
constexpr auto kGrids = std::to_array<Grid>({{"float8_e5m2", 2, -14},
                                             {"float8_e4m3fn", 3, -6},
                                             {"bfloat16", 7, -126},
                                             {"float16", 10, -14},
                                             {"TF32", 10, -126},
                                             {"float32", 23, -126}});

bool IsNarrower(const Grid& grid, const ErrorScale& scale) {
  return IsFloat(scale.CoarserType()) && grid.fraction_bits < InfoOf(scale.CoarserType()).fraction_bits;
}

int64_t DistinctGoldens(std::span<const Probe> elements) {
  constexpr size_t kLookedAt = 128;
  std::vector<double> values;
  for (size_t i = 0; i < elements.size(); i += elements.size() / kLookedAt + 1)
    values.push_back(std::abs(elements[i].golden));
  std::sort(values.begin(), values.end());
  return std::unique(values.begin(), values.end()) - values.begin();
}

// A factor that was rounded also leaves errors of one step and one direction. But it does so more often where the
// mantissa is large, and truncation does not. This is the logarithm of how much better the second fits.
double OddsAgainstRoundedFactor(std::span<const Probe> elements, double share) {
  const auto mantissa = [](const Probe& element) {
    int exponent = 0;
    return std::abs(std::frexp(element.golden, &exponent));
  };
  double mean = 0;
  for (const Probe& element : elements) mean += mantissa(element) / static_cast<double>(elements.size());
  double odds = 0;
  for (const Probe& element : elements) {
    const double by_factor = std::min(share * mantissa(element) / mean, 0.99);
    odds += std::log(element.wrong ? share / by_factor : (1 - share) / (1 - by_factor));
  }
  return odds;
}

struct Directions {
  int64_t differing = 0;
  int64_t inward = 0;
  int64_t downward = 0;

  void Add(double golden, double tested) {
    differing += golden != tested ? 1 : 0;
    inward += std::abs(tested) < std::abs(golden) ? 1 : 0;
    downward += tested < golden ? 1 : 0;
  }
  // The noise of the computation turns a few errors round.
  bool AreOneSided(int64_t least) const {
    return differing >= least && 10 * std::max(inward, downward) >= 9 * differing;
  }
};

bool HasExtraZeros(const Totals& totals, int64_t least) {
  const int64_t gained = totals.tested.zeros - totals.both_zero;
  return gained >= least && 8 * (totals.golden.zeros - totals.both_zero) <= gained;
}

struct Subnormals {
  int64_t flushed = 0;
  int64_t kept = 0;
  int64_t normals_zeroed = 0;
  int64_t normals_kept = 0;
};

Subnormals CountSubnormals(const TensorView& golden, const TensorView& tested, double least_normal) {
  Subnormals counts;
  const std::array<FlatRange, 1> everything = {{{0, golden.Count()}}};
  WalkValues(golden, tested, everything, [&](const ValueBlock& block) {
    for (size_t i = 0; i < block.golden.size(); ++i) {
      const double size = std::abs(block.tested[i]);
      if (size == 0 && block.golden[i] != 0)
        ++(std::abs(block.golden[i]) < 1.5 * least_normal ? counts.flushed : counts.normals_zeroed);
      if (size != 0) ++(size < least_normal ? counts.kept : counts.normals_kept);
    }
    return counts.kept == 0;
  });
  return counts;
}

// A few adjacent elements from the middle.
std::vector<Probe> Glimpse(const TensorView& golden, const TensorView& tested) {
  constexpr int64_t kLength = 48;
  const int64_t first = std::max<int64_t>((golden.Count() - kLength) / 2, 0);
  const std::array<FlatRange, 1> middle = {{{first, std::min(first + kLength, golden.Count())}}};
  std::vector<Probe> elements;
  elements.reserve(kLength);
  const TensorView golden_kept{golden.data, golden.type, golden.shape, golden.strides};  // without giving pages back
  const TensorView tested_kept{tested.data, tested.type, tested.shape, tested.strides};
  WalkValues(golden_kept, tested_kept, middle, [&](const ValueBlock& block) {
    for (size_t i = 0; i < block.golden.size(); ++i) elements.push_back({0, block.golden[i], block.tested[i]});
    return true;
  });
  return elements;
}

bool HintsAtTruncation(const TensorView& golden, const TensorView& tested, const Totals& totals,
                       const ErrorScale& scale) {
  const bool is_float = IsFloat(scale.CoarserType());
  const double steps = is_float ? totals.Mre().value_or(0) / scale.Epsilon() : 0;
  if (is_float && BytesOf(scale.CoarserType()) > 2) {
    // The sums are too coarse to show the direction of errors this small.
    if (steps < 0.15 || totals.max_abs > scale.Epsilon() * scale.GoldenExtreme()) return false;
    Directions directions;
    for (const Probe& element : Glimpse(golden, tested)) directions.Add(element.golden, element.tested);
    return directions.differing == 0 || directions.AreOneSided(1);
  }
  const Wide lost = std::max(totals.golden.abs_sum - totals.tested.abs_sum, totals.golden.sum - totals.tested.sum);
  const Wide step = is_float ? scale.Epsilon() * totals.golden.AbsMean().value_or(0) : 1;
  return totals.abs_error_sum >= 8 * step && lost >= 0.7 * totals.abs_error_sum && (!is_float || steps > 0.02);
}

bool HintsAtNarrowing(const TensorView& golden, const TensorView& tested, const Totals& totals,
                      const ErrorScale& scale) {
  const auto finest =
      std::find_if(kGrids.rbegin(), kGrids.rend(), [&](const Grid& grid) { return IsNarrower(grid, scale); });
  if (finest == kGrids.rend() || totals.Rmse().value_or(0) < finest->Epsilon() / 10 * scale.GoldenRms()) return false;
  return std::ranges::all_of(Glimpse(golden, tested),
                             [&](const Probe& element) { return finest->Holds(element.tested); });
}

}  // namespace

std::optional<Diagnosis> AsTruncated(const Evidence& evidence, bool passes) {
  const ElementType type = evidence.scale.CoarserType();
  const bool is_float = IsFloat(type);
  const double loudest = is_float ? evidence.scale.NoisePeak(evidence.scale.GoldenExtreme(), 0) : 1;
  if (type == ElementType::kBool || evidence.statistics.max_abs > loudest) return std::nullopt;
  Directions directions;
  for (const Probe& probe : evidence.probes) directions.Add(probe.golden, probe.tested);
  if (4 * std::max(directions.inward, directions.downward) < 3 * directions.differing) return std::nullopt;
  std::vector<Probe> elements;
  directions = {};
  int64_t one_step = 0;
  constexpr int64_t kEnoughForTheOdds = 8192;
  const bool is_even = evidence.location.filling != Filling::kClumps;
  for (Probe element : is_even ? SampleOf(evidence.golden, evidence.tested, evidence.location.region, kEnoughForTheOdds)
                               : evidence.sample) {
    if (!std::isfinite(element.Error())) continue;
    element.golden = RoundTo(type, element.golden);
    if (element.golden == 0 && element.tested == 0) continue;
    element.wrong = element.golden != element.tested;
    directions.Add(element.golden, element.tested);
    one_step += element.wrong && (!is_float || UlpDistance(type, element.golden, element.tested) <= 1) ? 1 : 0;
    elements.push_back(element);
  }
  if (!directions.AreOneSided(passes ? 48 : 16) || 10 * one_step < 9 * directions.differing ||
      DistinctGoldens(elements) < (is_float && BytesOf(type) > 1 ? 24 : 4)) {
    return std::nullopt;
  }
  // Half of all values round up, and only those change; fewer if many results are exact.
  const double share = static_cast<double>(directions.differing) / static_cast<double>(elements.size());
  if (is_even ? share < 0.2 || share > 0.55 + 2 / std::sqrt(elements.size()) : is_float) return std::nullopt;
  const bool inward = directions.inward >= directions.downward;
  const bool could_be_factor = is_float && 10 * directions.inward >= 9 * directions.differing;
  if (could_be_factor && OddsAgainstRoundedFactor(elements, share) < (passes || share < 0.4 ? 7 : 0))
    return std::nullopt;
  return Diagnosis{Symptom::kTruncated, fmt::format("{:.0f}% of the elements are one step of {} {}", 100 * share,
                                                    NameOf(type), inward ? "nearer to zero" : "lower")};
}

std::optional<Diagnosis> AsFlushed(const Evidence& evidence, bool passes) {
  // Noise also turns a tiny value into zero now and then.
  const bool only_zeros = std::ranges::all_of(evidence.probes, [](const Probe& probe) { return probe.tested == 0; });
  const int64_t least = passes || !only_zeros ? 6 : 2;
  const ErrorScale& scale = evidence.scale;
  if (!IsFloat(scale.CoarserType()) || !HasExtraZeros(evidence.statistics, least)) return std::nullopt;
  for (const ElementType type : {scale.CoarserType(), ElementType::kFloat16}) {
    const double least_normal = std::ldexp(1.0, InfoOf(type).least_exponent);
    const auto is_flush_or_noise = [&](const Probe& probe) {
      const double noise = scale.NoisePeak(std::abs(probe.golden), scale.GoldenRms());
      return std::abs(probe.Error()) <= noise || (probe.tested == 0 && std::abs(probe.golden) < 1.5 * least_normal);
    };
    // Fast exponentials flush what is 10^30 times smaller than anything that counts.
    const bool matters = !passes || least_normal > 1e-9 * scale.GoldenRms();
    if (!matters || evidence.statistics.max_abs > 1.5 * least_normal + scale.NoisePeak(scale.GoldenExtreme(), 0) ||
        !std::ranges::all_of(evidence.probes, is_flush_or_noise)) {
      continue;
    }
    // A block of zeros over tiny values is a flush only if no subnormal value is left elsewhere.
    const Patch bounds = BoundsOf(evidence.location.region);
    Subnormals counts = CountSubnormals(ViewOf(evidence.golden, bounds), ViewOf(evidence.tested, bounds), least_normal);
    if (counts.normals_kept < least) counts = CountSubnormals(evidence.golden, evidence.tested, least_normal);
    if (counts.kept > 0 || counts.flushed < least || 8 * counts.normals_zeroed > counts.flushed) continue;
    return Diagnosis{Symptom::kFlushed, fmt::format("all {} values that are subnormal in {}, below {:.3g}, are zero",
                                                    counts.flushed, NameOf(type), least_normal)};
  }
  return std::nullopt;
}

std::optional<Diagnosis> AsNarrowed(const Evidence& evidence) {
  constexpr int64_t kEnoughOffGrid = 24;
  for (const Grid& grid : kGrids) {
    // A narrow sum of many terms is some steps off, but another fault is more.
    if (!IsNarrower(grid, evidence.scale) || evidence.ErrorShare() > std::min(16 * grid.Epsilon(), 0.1)) continue;
    if (!std::ranges::all_of(evidence.Even(), [&](const Probe& element) { return grid.Holds(element.tested); }))
      continue;
    std::vector<Probe> off_grid;
    std::ranges::copy_if(evidence.Even(), std::back_inserter(off_grid),
                         [&](const Probe& element) { return element.tested != 0 && !grid.Holds(element.golden); });
    // Small subnormals have so few bits that they fit any grid.
    const auto on_grid = std::ranges::count_if(evidence.Even(), [&](const Probe& element) {
      return std::abs(element.golden) * grid.Epsilon() >= 4 * evidence.scale.LeastStep() && grid.Holds(element.golden);
    });
    if (std::ssize(off_grid) < on_grid || DistinctGoldens(off_grid) < kEnoughOffGrid) continue;
    return Diagnosis{Symptom::kNarrowed,
                     fmt::format("every value fits in {}, as the golden's do not; the RMS error is {:.2g} of its steps",
                                 grid.name, evidence.ErrorShare() / grid.Epsilon())};
  }
  return std::nullopt;
}

bool HintsAtLostPrecision(const TensorView& golden, const TensorView& tested, const Totals& totals,
                          const ErrorScale& scale) {
  return (IsFloat(scale.CoarserType()) && HasExtraZeros(totals, 6)) ||
         HintsAtTruncation(golden, tested, totals, scale) || HintsAtNarrowing(golden, tested, totals, scale);
}

}  // namespace dumpdiff
