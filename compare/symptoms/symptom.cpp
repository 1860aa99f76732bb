#include "compare/symptoms/symptom.h"

#include <algorithm>
#include <array>

namespace dumpdiff {
namespace {

enum class Ground : uint8_t { kPattern, kStatistics, kOther };

struct SymptomInfo {
  Symptom symptom;
  std::string_view name;
  Ground ground = Ground::kPattern;
};

constexpr auto kSymptoms = std::to_array<SymptomInfo>({
    {Symptom::kNone, "", Ground::kOther},
    {Symptom::kNonFinite, "nonfinite"},
    {Symptom::kAllZero, "all_zero"},
    {Symptom::kZeroTail, "zero_tail"},
    {Symptom::kScaled, "scaled"},
    {Symptom::kNegated, "negated"},
    {Symptom::kOffset, "offset"},
    {Symptom::kSaturated, "saturated"},
    {Symptom::kTransposed, "transposed"},
    {Symptom::kShifted, "shifted"},
    {Symptom::kNzLayout, "nz_layout"},
    {Symptom::kFill, "fill"},
    {Symptom::kZeroed, "zeroed"},
    {Symptom::kRepeated, "repeated"},
    {Symptom::kPermuted, "permuted"},
    {Symptom::kWrongStride, "wrong_stride"},
    {Symptom::kForeign, "foreign"},
    {Symptom::kAffine, "affine"},
    {Symptom::kScaledByAxis, "scaled_by_axis"},
    {Symptom::kOffsetByAxis, "offset_by_axis"},
    {Symptom::kWrapped, "wrapped"},
    {Symptom::kReinterpreted, "reinterpreted"},
    {Symptom::kTruncated, "truncated"},
    {Symptom::kFlushed, "flushed"},
    {Symptom::kNarrowed, "narrowed"},
    {Symptom::kSparse, "sparse", Ground::kOther},
    {Symptom::kNoise, "noise", Ground::kOther},
    {Symptom::kUnrelated, "unrelated", Ground::kStatistics},
    {Symptom::kMissingTerm, "missing_term", Ground::kStatistics},
    {Symptom::kExtraTerm, "extra_term", Ground::kStatistics},
    {Symptom::kLowPrecision, "low_precision", Ground::kStatistics},
    {Symptom::kUnknown, "unknown", Ground::kStatistics},
});

const SymptomInfo& InfoOf(Symptom symptom) {
  return kSymptoms.at(std::ranges::find(kSymptoms, symptom, &SymptomInfo::symptom) - kSymptoms.begin());
}

}  // namespace

std::string_view NameOf(Symptom symptom) { return InfoOf(symptom).name; }

Symptom SymptomNamed(std::string_view name) {
  const auto* found = std::ranges::find(kSymptoms, name, &SymptomInfo::name);
  return found == kSymptoms.end() ? Symptom::kUnknown : found->symptom;
}

bool IsPattern(Symptom symptom) { return InfoOf(symptom).ground == Ground::kPattern; }

bool IsStatistical(Symptom symptom) { return InfoOf(symptom).ground == Ground::kStatistics; }

}  // namespace dumpdiff
