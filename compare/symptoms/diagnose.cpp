// Reads the symptom from the values: first where the wrong elements are, then which idea holds there.
//
// Say the golden is [1, 2, 3, 4, 5, 6] and the tested tensor [1, 2, 6, 8, 10, 12]. The region is [2:6]. In it the best
// factor is 2 and the best offset 4.5, and each becomes a prediction of its elements. Only the first leaves no error,
// so the symptom is "scaled by 2".
#include "compare/symptoms/diagnose.h"

#include <fmt/core.h>

#include "compare/symptoms/hypothesis.h"
#include "compare/symptoms/patternless.h"
#include "compare/symptoms/precision.h"
#include "compare/symptoms/suspicion.h"

namespace dumpdiff {
namespace {

struct Explained {
  Evidence evidence;
  Diagnosis diagnosis;
};

// The ideas are in the order of how many parameters they have.
std::optional<Diagnosis> BestPattern(const Evidence& evidence) {
  Contest contest(evidence);
  for (const auto enter : {TryConstants, TryLinearChanges, TryWrongTypes, TryMisplacements, TryChangesByAxis}) {
    if (!contest.IsSettled()) enter(evidence, contest);
  }
  if (!contest.Winner()) TryScatteredConstants(evidence, contest);
  return contest.Winner();
}

// Without `significant`, the wrong elements are all that differ, and predictions within rounding would prove nothing.
Diagnosis Explain(const Evidence& evidence, bool significant, bool passes) {
  const Statistics& totals = evidence.statistics;
  if (totals.tested.NonFinite() > totals.golden.NonFinite()) {
    Contest contest(evidence);
    TryWrongTypes(evidence, contest);
    return contest.Winner().value_or(DescribeNonFinite(evidence.golden, evidence.tested, totals));
  }
  if (significant && totals.tested.zeros == totals.total)
    return {Symptom::kAllZero, fmt::format("all {} elements are zero; explains 100% of the error", totals.total)};
  std::optional<Diagnosis> found;
  if (totals.UnsharedNonFinite() == 0) found = AsFlushed(evidence, passes);
  if (!found && totals.UnsharedNonFinite() == 0) found = AsTruncated(evidence, passes);
  if (!found && significant) found = BestPattern(evidence);
  if (!found && totals.UnsharedNonFinite() > 0) found = DescribeNonFinite(evidence.golden, evidence.tested, totals);
  if (!found) found = AsNarrowed(evidence);
  if (!found) found = AsSparse(evidence);
  if (!found) found = AsRandomError(evidence);
  return found ? *found : AsUnknown(evidence);
}

class Examiner {
 public:
  Examiner(const TensorView& golden, const TensorView& tested, const Statistics& statistics, const ErrorScale& scale)
      : golden_(golden), tested_(tested), statistics_(statistics), scale_(scale) {}

  std::optional<Explained> Examine(bool passes) const {
    std::optional<Explained> finding;
    if (std::optional<Evidence> evidence = OfSignificantErrors()) {
      Diagnosis diagnosis = Explain(*evidence, true, passes);
      const bool is_settled = IsPattern(diagnosis.symptom)
                                  ? diagnosis.symptom != Symptom::kNarrowed || evidence->IsEverywhere()
                                  : !IsFloat(scale_.CoarserType()) || !IsWithinNoisePeaks(*evidence);
      finding.emplace(Explained{std::move(*evidence), std::move(diagnosis)});
      if (is_settled) return finding;
    }
    std::optional<Evidence> evidence = EvidenceOver({});
    if (!evidence) return finding;
    Diagnosis diagnosis = Explain(*evidence, false, passes);
    const bool has_region =
        finding && finding->evidence.location.filling != Filling::kScattered && !finding->evidence.IsEverywhere();
    if (finding &&
        (diagnosis.symptom == Symptom::kUnknown ||
         (!IsPattern(diagnosis.symptom) && (IsPattern(finding->diagnosis.symptom) ||
                                            (has_region && finding->evidence.ErrorShare() > scale_.LoudestNoise())))))
      return finding;
    return Explained{std::move(*evidence), std::move(diagnosis)};
  }

 private:
  std::optional<Evidence> EvidenceOver(const ErrorLimit& limit) const {
    const WrongMask mask(golden_, tested_, limit);
    if (mask.Count() == 0) return std::nullopt;
    return GatherEvidence(golden_, tested_, statistics_, scale_, mask);
  }

  static bool IsSolid(const Location& location) {
    return location.filling == Filling::kEven && 3 * location.wrong > VolumeOf(location.region);
  }

  std::optional<Evidence> OfSignificantErrors() const {
    const SideTotals& golden = statistics_.golden;
    const double nonzero_share = 1 - static_cast<double>(golden.zeros) / static_cast<double>(statistics_.total);
    const bool is_peaked = golden.AbsMean().value_or(0) < 0.7 * scale_.GoldenRms() * std::sqrt(nonzero_share);
    if (is_peaked && IsFloat(scale_.CoarserType())) {
      std::optional<Evidence> evidence = EvidenceOver(scale_.SignificantOrFaint());
      // Tiny values alone are far from right in honest kernels too.
      const auto is_significant = [limit = scale_.Significant()](const Probe& element) {
        return IsMarked(element.golden, element.tested, limit);
      };
      if (!evidence) return std::nullopt;
      if (IsSolid(evidence->location) && std::ranges::any_of(evidence->sample, is_significant)) return evidence;
    }
    std::optional<Evidence> evidence = EvidenceOver(scale_.Significant());
    if (!evidence || !MayHideBlockInNoise(*evidence)) return evidence;
    std::optional<Evidence> loud = EvidenceOver(scale_.Loud());
    return loud && IsSolid(loud->location) && loud->location.wrong > 8 &&
                   2 * VolumeOf(loud->location.region) < VolumeOf(evidence->location.region)
               ? loud
               : evidence;
  }

  // Under a strict rule, lost precision everywhere can surround the block that is really wrong.
  bool MayHideBlockInNoise(const Evidence& evidence) const {
    const auto is_dwarfed = [limit = scale_.Loud()](const Probe& probe) {
      return !IsMarked(probe.golden, probe.tested, limit);
    };
    const auto is_small = [&](const Probe& probe) {
      return is_dwarfed(probe) && std::abs(probe.Error()) < 0.01 * scale_.GoldenRms();
    };
    return 2 * std::ranges::count_if(evidence.probes, is_small) > std::ssize(evidence.probes);
  }

  const TensorView& golden_;
  const TensorView& tested_;
  const Statistics& statistics_;
  const ErrorScale& scale_;
};

// "the last 8 of 32 rows are zero" needs no "in the last 8 of 32 rows", but only what follows that.
std::string Untold(std::string_view location, std::string_view detail) {
  const std::string_view first = location.substr(0, location.find(','));
  if (!first.starts_with("in ") || !detail.starts_with(first.substr(3))) return fmt::format("; {}", location);
  const std::string_view rest = location.substr(first.size());
  return rest.starts_with(", which is") ? "; that" + std::string(rest.substr(7))
         : rest.empty()                 ? ""
                                        : ";" + std::string(rest.substr(1));
}

std::string AdviceOnNoise(const Rule& rule, const Statistics& statistics, const Evidence& evidence) {
  std::string advice = rule.NeededToleranceText(statistics);
  const Rule lenient = ResolveRule({}, evidence.golden.type, evidence.tested.type);
  if (rule.name != lenient.name && statistics.max_abs <= lenient.test.atol)
    advice += advice.empty() ? "the rule pypto would pass" : ", as would the rule pypto";
  return advice.empty() ? "" : "; " + advice;
}

}  // namespace

bool MayHaveSymptom(const TensorView& golden, const TensorView& tested, const Rule& rule,
                    const Statistics& statistics) {
  if (statistics.max_abs == 0 && statistics.UnsharedNonFinite() == 0) return false;
  const ErrorScale scale(golden.type, tested.type, rule, statistics);
  return !rule.Objection(statistics).empty() || HintsAtLostPrecision(golden, tested, statistics, scale) ||
         HintsAtSymptom(statistics, scale, 0);
}

Diagnosis Diagnose(const TensorView& golden, const TensorView& tested, const Rule& rule, const Statistics& statistics,
                   const Circumstances& circumstances) {
  if (statistics.max_abs == 0 && statistics.UnsharedNonFinite() == 0) return {};
  // Non-finite values that both sides have are no symptom, even where the rule fails them.
  Rule lenient = rule;
  lenient.match = {true, true};
  const bool passes = lenient.Objection(statistics).empty();
  const ErrorScale scale(golden.type, tested.type, rule, statistics);
  double inherited = 0;
  if (passes) {
    const bool lost_precision = HintsAtLostPrecision(golden, tested, statistics, scale);
    if (!lost_precision && !HintsAtSymptom(statistics, scale, 0)) return {};
    if (circumstances.inherited_error) inherited = circumstances.inherited_error();
    if (!lost_precision && !HintsAtSymptom(statistics, scale, inherited)) return {};
  }
  std::optional<Explained> finding = Examiner(golden, tested, statistics, scale).Examine(passes);
  if (!finding || (passes && !MakesSuspect(finding->diagnosis.symptom, finding->evidence, inherited))) return {};
  Diagnosis& diagnosis = finding->diagnosis;
  Location& location = finding->evidence.location;
  if (diagnosis.symptom == Symptom::kNoise || diagnosis.symptom == Symptom::kAllZero) {
    if (diagnosis.symptom == Symptom::kNoise) diagnosis.detail += AdviceOnNoise(rule, statistics, finding->evidence);
    diagnosis.where = {PatchOf(Box::Whole(golden.shape))};
  } else {
    diagnosis.detail +=
        Untold(LocationWords(location, golden.shape, tested.type, circumstances.axes), diagnosis.detail);
    diagnosis.where = std::move(location.region);
  }
  return std::move(diagnosis);
}

}  // namespace dumpdiff
