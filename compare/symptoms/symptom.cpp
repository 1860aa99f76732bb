#include "compare/symptoms/symptom.h"

#include <algorithm>
#include <array>

namespace dumpdiff {
namespace {

struct SymptomInfo {
  Symptom symptom;
  std::string_view name;
  bool is_pattern;
};

constexpr auto kSymptoms = std::to_array<SymptomInfo>({
    {Symptom::kNone, "", false},
    {Symptom::kNonFinite, "nonfinite", true},
    {Symptom::kAllZero, "all_zero", true},
    {Symptom::kZeroTail, "zero_tail", true},
    {Symptom::kScaled, "scaled", true},
    {Symptom::kNegated, "negated", true},
    {Symptom::kOffset, "offset", true},
    {Symptom::kSaturated, "saturated", true},
    {Symptom::kTransposed, "transposed", true},
    {Symptom::kShifted, "shifted", true},
    {Symptom::kNzLayout, "nz_layout", true},
    {Symptom::kSparse, "sparse", false},
    {Symptom::kNoise, "noise", false},
    {Symptom::kUnknown, "unknown", false},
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

bool IsPattern(Symptom symptom) { return InfoOf(symptom).is_pattern; }

}  // namespace dumpdiff
