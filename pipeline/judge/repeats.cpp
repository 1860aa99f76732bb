// Judges executions of the same work against each other. One comparison, of the majority with the dissent, covers all.
#include "pipeline/judge/repeats.h"

#include <fmt/ranges.h>

#include <cmath>

#include "compare/consensus.h"
#include "compare/measure.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "pipeline/judge/judge.h"

namespace dumpdiff {
namespace {

bool AreIdentical(std::span<const Execution> executions) {
  return std::ranges::all_of(executions.subspan(1), [&](const Execution& other) {
    return Identical(executions.front().side->view, other.side->view);
  });
}

// What another order of a sum can do to an element: some steps of the type, at its own size and at the typical one.
ElementTest RoundingTest(ElementType type, const TensorView& majority) {
  const double steps = BytesOf(type) > 2 ? 1024 : type == ElementType::kFloat16 ? 32 : BytesOf(type) == 2 ? 16 : 1;
  const double share = steps * EpsilonOf(type);
  const Totals totals = Measure(majority, majority, {});
  const auto rms = static_cast<double>(std::sqrt(totals.golden_squares / std::max<int64_t>(totals.FinitePairs(), 1)));
  return {Formula::kGoldenScaled, share, share * (rms + std::ldexp(1.0, InfoOf(type).least_exponent))};
}

std::string Listed(const std::vector<std::string_view>& names) {
  constexpr size_t kMostNamed = 8;
  const size_t named = std::min(names.size(), kMostNamed);
  return fmt::format("{}{}", fmt::join(std::span(names).first(named), ", "),
                     named < names.size() ? fmt::format(" and {} more", names.size() - named) : "");
}

// Those that the rule rejects; if only their pattern was rejected, those with nearly the largest error.
std::string DissentWords(std::span<const Execution> executions, const Tensor& majority, const Comparison& comparison) {
  if (executions.size() == 2)
    return fmt::format("{} differs from {}, and two make no majority", executions[1].name, executions[0].name);
  const Rule& rule = comparison.ruling.rule;
  const bool rejected = !rule.Objection(comparison.statistics).empty();
  std::vector<std::string_view> apart;
  for (const Execution& execution : executions) {
    const Statistics own = Measure(majority.view, execution.side->view, rule.test);
    if (rejected ? own.warn + own.fail + own.UnsharedNonFinite() > 0 : 2 * own.max_abs > comparison.statistics.max_abs)
      apart.push_back(execution.name);
  }
  return fmt::format("{} of {} executions stand{} apart from the majority: {}", apart.size(), executions.size(),
                     apart.size() == 1 ? "s" : "", Listed(apart));
}

// Why the executions cannot be compared element by element; empty if they can.
std::string UnlikenessOf(std::span<const Execution> executions) {
  std::vector<std::string_view> missing;
  for (const Execution& execution : executions) {
    if (!execution.side) missing.push_back(execution.name);
  }
  if (!missing.empty()) return "missing in " + Listed(missing);
  const auto form_of = [](const Execution& one) { return std::pair(one.side->view.type, one.side->view.shape); };
  std::map<std::pair<ElementType, Shape>, size_t> alike;
  for (const Execution& one : executions) ++alike[form_of(one)];
  const Execution& usual = *std::ranges::max_element(executions, {}, [&](auto& one) { return alike[form_of(one)]; });
  for (const Execution& other : executions) {
    if (form_of(other) == form_of(usual)) continue;
    const auto words = [](const Execution& one) {
      return fmt::format("{} {} in {}", NameOf(one.side->view.type), ShapeText(one.side->view.shape), one.name);
    };
    return fmt::format("types or shapes differ: {}, but {}", words(usual), words(other));
  }
  return "";
}

}  // namespace

Result<TensorPair> MajorityAndDissent(std::span<const Execution> executions) {
  if (const std::string why = UnlikenessOf(executions); !why.empty()) return Fail("{}", why);
  if (executions.size() == 2 || AreIdentical(executions)) return TensorPair{*executions[0].side, *executions[1].side};
  std::vector<TensorView> views;
  for (const Execution& execution : executions) views.push_back(execution.side->view);
  const TensorView& first = views.front();
  const auto picked = [&](Pick pick) -> Result<Tensor> {
    const Result<Payload> payload =
        DecodeInWindows(first.Count() * BytesOf(first.type), [&](uint64_t offset, std::span<std::byte> window) {
          PickElements(views, pick, static_cast<int64_t>(offset / BytesOf(first.type)), window);
          return Status();
        });
    return payload ? Result<Tensor>(Tensor::In(payload->storage, payload->bytes.data(), first.type, first.shape))
                   : Forward(payload);
  };
  Result<Tensor> majority = picked(Pick::kMajority);
  Result<Tensor> dissent = majority ? picked(Pick::kDissent) : majority;
  if (!dissent) return Forward(dissent);
  return TensorPair{std::move(*majority), std::move(*dissent)};
}

Decision Judge::DecideRepeats(const Pair& pair) const {
  const std::span<const Execution> executions = pair.executions;
  for (const bool only_damage : {true, false}) {
    for (const auto& [name, side] : executions) {
      if (side ||
          (only_damage ? side.error().kind != ObstacleKind::kDamaged : side.error().kind == ObstacleKind::kMissing))
        continue;
      return {DecideObstructed({.golden = side})};
    }
  }
  const Tensor& some =
      *std::ranges::find_if(executions, [](const Execution& one) { return one.side.has_value(); })->side;
  Ruling ruling = RulingFor(pair, some.view.type, some.view.type);
  if (std::string why = UnlikenessOf(executions); !why.empty()) {
    Judgement judgement = Describe(some);
    Reject(std::move(why), ruling, judgement);
    return {judgement};
  }
  const Result<TensorPair> sides = MajorityAndDissent(executions);
  if (!sides) return {DecideObstructed(Pair::Obstructed("", {ObstacleKind::kDamaged, sides.error().message}))};
  ruling.rule.match = {true, true};
  const bool by_rounding = options_.allows_rounding && ruling.entry.empty();
  if (by_rounding) {
    ruling.rule = ResolveRule({"allclose", 0, 0, {}, true, true}, ruling.rule.precision, ruling.rule.precision);
    ruling.rule.name = kRoundingRuleName;
    if (IsFloat(some.view.type)) ruling.rule.test = RoundingTest(ruling.rule.precision, sides->golden.view);
  }
  Decision decision = Compare(sides->golden, sides->tested, std::move(ruling), pair.manner.circumstances);
  Judgement& judgement = decision.judgement;
  const bool has_pattern =
      by_rounding && judgement.IsSuspect() && judgement.diagnosis.symptom != Symptom::kLowPrecision;
  if (judgement.verdict == Verdict::kFail || has_pattern) {
    Reject(DissentWords(executions, sides->golden, *decision.comparison), decision.comparison->ruling, judgement);
  } else if (by_rounding && judgement.verdict == Verdict::kPass && judgement.figures->max_abs > 0) {
    judgement.diagnosis = {Symptom::kNoise, fmt::format("the executions differ by rounding alone, at most by {:.3g}",
                                                        static_cast<double>(judgement.figures->max_abs))};
  }
  for (const Execution& execution : executions) RequireIntact(*execution.side, judgement);
  return decision;
}

}  // namespace dumpdiff
