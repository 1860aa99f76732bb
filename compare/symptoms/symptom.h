#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dumpdiff {

enum class Symptom : uint8_t {
  kNone,
  kNonFinite,
  kAllZero,
  kZeroTail,
  kScaled,
  kNegated,
  kOffset,
  kSaturated,
  kTransposed,
  kShifted,
  kNzLayout,
  kSparse,
  kNoise,
  kUnknown,
};

// "zero_tail"; empty for kNone.
std::string_view NameOf(Symptom symptom);
// kUnknown for a name that this version does not have.
Symptom SymptomNamed(std::string_view name);

// Whether the symptom is a pattern that a wrong input would hardly produce in a sound kernel's output.
bool IsPattern(Symptom symptom);

struct Diagnosis {
  Symptom symptom = Symptom::kNone;
  std::string detail;  // the parameter in words, and how much of the error it explains
};

}  // namespace dumpdiff
