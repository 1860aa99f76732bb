#include "compare/offenders.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compare/complex_modulus.h"
#include "compare/simd/marking_kernel.h"
#include "compare/value_walk.h"

namespace dumpdiff {
namespace {

std::optional<Offender> OffenderAt(const ValueBlock& block, size_t index, const Rule& rule, OffenceKind kind) {
  const double golden = block.golden[index];
  const double tested = block.tested[index];
  const bool finite = std::isfinite(tested - golden);
  if (kind == (finite ? OffenceKind::kNonFinite : OffenceKind::kOverLimit)) return std::nullopt;
  const bool exact_integers = finite && block.stored.Has64BitIntegers();
  const double difference =
      exact_integers ? static_cast<double>(block.stored.Difference(index)) : std::abs(tested - golden);
  const ElementOutcome outcome = TestElement(rule.test, golden, tested, difference);
  const bool accepted = finite ? !outcome.over_tolerance && !outcome.over_hard_limit
                               : (rule.match.infinities && golden == tested) ||
                                     (rule.match.nans && std::isnan(golden) && std::isnan(tested));
  if (accepted) return std::nullopt;
  return Offender{DecodeExactly(block.stored.golden_type, block.stored.Golden(index)),
                  DecodeExactly(block.stored.tested_type, block.stored.Tested(index)),
                  exact_integers && rule.test.formula != Formula::kUlp ? block.stored.Difference(index) : outcome.error,
                  outcome.tolerance, block.first + static_cast<int64_t>(index)};
}

std::optional<Offender> ComplexOffenderAt(const TensorView& golden, const TensorView& tested, const ValueBlock& block,
                                          size_t index, const Rule& rule, OffenceKind kind) {
  const int64_t flat_index = block.first + static_cast<int64_t>(index);
  const Complex g = ComplexAround(golden, flat_index);
  const Complex t = ComplexAround(tested, flat_index);
  if (rule.match.nans && IsNan(g) && IsNan(t)) return std::nullopt;
  if (!std::isfinite(block.tested[index] - block.golden[index])) return OffenderAt(block, index, rule, kind);
  const ElementOutcome outcome = TestComplex(rule.test, g, t);
  if (kind == OffenceKind::kNonFinite || !outcome.over_tolerance) return std::nullopt;
  return Offender{block.golden[index], block.tested[index], outcome.error, outcome.tolerance, flat_index};
}

// Elements with a difference up to this are over no limit.
ErrorLimit HarmlessErrors(const ElementTest& test, double ignored_error) {
  constexpr double kRoomForRounding = 0.999;
  const double of_golden = test.formula == Formula::kGoldenScaled ? 1 : test.formula == Formula::kMeanScaled ? 0.5 : 0;
  if (of_golden == 0 || test.hard_factor < 1 || test.hard_offset < 0) return {{0, ignored_error}};
  return {{0, ignored_error}, {kRoomForRounding * of_golden * test.rtol, kRoomForRounding * test.atol}, HUGE_VAL};
}

// Calls `visit` for each offender until it returns false. It may raise `ignored_error`, to be spared those up to that.
template <typename Visit>
void ForEachOffender(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics,
                     OffenceKind kind, const double& ignored_error, Visit visit) {
  const bool by_modulus = rule.test.by_modulus && !golden.shape.empty() && golden.shape.back() == 2;
  WalkValues(golden, tested, statistics.offending_ranges, [&](const ValueBlock& block) {
    const bool rounded = block.stored.Has64BitIntegers();
    const bool screens = !by_modulus && !rounded && statistics.nonfinite == 0;
    std::array<uint64_t, kBlockElements / 64> suspects;
    if (screens) MarkErrors(block.golden, block.tested, HarmlessErrors(rule.test, ignored_error), suspects.data());
    for (size_t i = 0; i < block.golden.size(); ++i) {
      if (const uint64_t coming = screens ? suspects[i / 64] >> i % 64 : 1; coming % 2 == 0) {
        i = coming == 0 ? i | 63 : i + std::countr_zero(coming) - 1;
        continue;
      }
      if (std::abs(block.tested[i] - block.golden[i]) <= (by_modulus ? 0 : ignored_error) && !rounded) continue;
      const std::optional<Offender> offender =
          by_modulus ? ComplexOffenderAt(golden, tested, block, i, rule, kind) : OffenderAt(block, i, rule, kind);
      if (offender && !visit(*offender)) return false;
    }
    return true;
  });
}

// No element with a difference up to this is over a limit.
double HarmlessError(const ElementTest& test) {
  const bool in_float64 = test.formula == Formula::kMeanScaled || test.formula == Formula::kGoldenScaled;
  return in_float64 ? std::min(test.atol, test.atol * test.hard_factor + test.hard_offset) : 0;
}

double Badness(const Offender& offender) {
  const auto error = static_cast<double>(offender.error);
  return std::isnan(error) ? HUGE_VAL : error;
}

}  // namespace

std::vector<Offender> FirstOffenders(const TensorView& golden, const TensorView& tested, const Rule& rule,
                                     const Statistics& statistics, size_t limit, OffenceKind kind) {
  // The statistics bound the number of offenders, which ends the search early.
  const int64_t over_limit = statistics.warn + (rule.test.hard_factor < 1 ? statistics.fail : 0);
  limit = std::min<size_t>(limit, (kind == OffenceKind::kNonFinite ? 0 : over_limit) +
                                      (kind == OffenceKind::kOverLimit ? 0 : rule.WrongNonFinite(statistics)));
  std::vector<Offender> offenders;
  if (limit == 0) return offenders;
  offenders.reserve(limit);
  ForEachOffender(golden, tested, rule, statistics, kind, HarmlessError(rule.test), [&](const Offender& offender) {
    offenders.push_back(offender);
    return offenders.size() < limit;
  });
  return offenders;
}

std::vector<Offender> WorstOffenders(const TensorView& golden, const TensorView& tested, const Rule& rule,
                                     const Statistics& statistics, size_t limit) {
  std::vector<Offender> worst;
  if (limit == 0) return worst;
  const bool error_is_difference =
      rule.test.formula == Formula::kMeanScaled || rule.test.formula == Formula::kGoldenScaled;
  double least_kept = HarmlessError(rule.test);
  ForEachOffender(golden, tested, rule, statistics, OffenceKind::kAny, least_kept, [&](const Offender& offender) {
    const auto worse = [](const Offender& a, const Offender& b) { return Badness(a) > Badness(b); };
    if (worst.size() == limit && !worse(offender, worst.back())) return true;
    worst.insert(std::upper_bound(worst.begin(), worst.end(), offender, worse), offender);
    if (worst.size() < limit) return true;
    worst.resize(limit);
    if (error_is_difference) least_kept = Badness(worst.back());
    return Badness(worst.back()) < HUGE_VAL;
  });
  return worst;
}

}  // namespace dumpdiff
