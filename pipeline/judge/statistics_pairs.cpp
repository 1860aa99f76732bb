// Judges two tensors by what msprobe recorded of them. Statistics fail only where some element must be wrong.
#include <cmath>

#include "compare/rules/objections.h"
#include "formats/text/strings.h"
#include "pipeline/judge/judge.h"

namespace dumpdiff {
namespace {

// A float that was computed from a tensor has that tensor's noise.
bool AreEqualScalars(const std::string& golden, const std::string& tested) {
  const std::optional<double> a = ParseDouble(golden);
  const std::optional<double> b = ParseDouble(tested);
  if (golden == tested || !a || !b || (ParseInteger(golden) && ParseInteger(tested))) return golden == tested;
  return *a == *b || std::abs(*a - *b) <= 1e-5 * std::min(std::abs(*a), std::abs(*b));
}

std::string ObjectionToStatistics(const RecordedItem& golden, const RecordedItem& tested, const Rule& rule) {
  const double epsilon = EpsilonOf(rule.precision);
  const bool counts_steps = rule.test.formula == Formula::kUlp;
  const double rtol = counts_steps ? rule.test.atol * epsilon : rule.test.rtol;
  const double atol = counts_steps ? 0 : rule.test.atol;
  const auto count = static_cast<double>(std::max<int64_t>(ElementCount(golden.shape.value_or(Shape())), 1));
  const auto finite_size = [](std::optional<double> value) {
    return value && std::isfinite(*value) ? std::abs(*value) : 0;
  };
  const double extreme = std::max(finite_size(golden.max), finite_size(golden.min));
  const double norm = golden.norm && std::isfinite(*golden.norm) ? *golden.norm : extreme * std::sqrt(count);
  // Sums are rounded to the tensor's type, after being added up in float32 or better, in an order of the device's own.
  const double sum_rounding = epsilon + EpsilonOf(ElementType::kFloat32) * std::max(4.0, std::cbrt(count));
  std::string objection;
  const auto check = [&](std::string_view name, std::optional<double> RecordedItem::*statistic, double limit,
                         bool is_sum) {
    if (!(golden.*statistic) || !(tested.*statistic)) return;
    const double g = *(golden.*statistic);
    const double t = *(tested.*statistic);
    const bool is_finite = std::isfinite(g) && std::isfinite(t);
    const bool matches = (g == t && rule.match.infinities) || (std::isnan(g) && std::isnan(t) && rule.match.nans);
    if (is_finite ? std::abs(t - g) > limit : !is_sum && !matches)
      objection = JoinObjections(objection, fmt::format("{} is {:.6g}, not {:.6g}", name, t, g));
  };
  const double of_extremes = atol + (rtol + (golden.type == tested.type ? 0 : epsilon / 2)) * extreme;
  check("Max", &RecordedItem::max, of_extremes, false);
  check("Min", &RecordedItem::min, of_extremes, false);
  check("Mean", &RecordedItem::mean, atol + (rtol + sum_rounding) * norm / std::sqrt(count), true);
  check("Norm", &RecordedItem::norm, atol * std::sqrt(count) + (rtol + sum_rounding) * norm, true);
  return objection;
}

bool ShareAStatistic(const RecordedItem& a, const RecordedItem& b) { return (a.max && b.max) || (a.min && b.min); }

}  // namespace

bool AreAlikeScalars(const RecordedPair& pair) {
  return pair.golden->scalar && pair.tested->scalar && AreEqualScalars(*pair.golden->scalar, *pair.tested->scalar);
}

Judgement Judge::DecideDescribed(const Pair& pair) const {
  const RecordedItem& golden = *pair.described->golden;
  const RecordedItem& tested = *pair.described->tested;
  const ElementType type = tested.type.value_or(ElementType::kFloat32);
  const Ruling ruling = RulingFor(pair, golden.type.value_or(type), type);
  Judgement judgement{.verdict = Verdict::kPass,
                      .dtype = tested.type ? NameOf(type) : "",
                      .shape = tested.shape,
                      .rule = ruling.rule.name,
                      .rule_entry = ruling.entry};
  std::string objection;
  if (golden.scalar || tested.scalar) {
    objection = fmt::format("the argument is {}, not {}", tested.scalar.value_or("a tensor"),
                            golden.scalar.value_or("a tensor"));
  } else if (golden.shape != tested.shape) {
    objection = fmt::format("shapes differ: the golden is {} and the tested tensor is {}",
                            ShapeText(golden.shape.value_or(Shape())), ShapeText(tested.shape.value_or(Shape())));
  } else if (!golden.checksum.empty() && !tested.checksum.empty() && golden.type == tested.type) {
    judgement.reason = "by checksum";
    if (golden.checksum != tested.checksum)
      objection = fmt::format("by checksum: it is {}, not {}", tested.checksum, golden.checksum);
  } else if (ShareAStatistic(golden, tested)) {
    judgement.reason = "by statistics";
    if (const std::string why = ObjectionToStatistics(golden, tested, ruling.rule); !why.empty())
      objection = "by statistics: " + why;
  } else {
    Withdraw({ObstacleKind::kNoValues, "the two sides share no file, checksum or statistics"}, judgement);
  }
  if (!objection.empty()) Reject(std::move(objection), ruling, judgement);
  return judgement;
}

}  // namespace dumpdiff
