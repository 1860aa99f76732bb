#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compare/symptoms/region.h"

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
  kFill,
  kZeroed,
  kRepeated,
  kPermuted,
  kWrongStride,
  kForeign,
  kUnrelated,
  kAffine,
  kScaledByAxis,
  kOffsetByAxis,
  kMissingTerm,
  kExtraTerm,
  kWrapped,
  kReinterpreted,
  kTruncated,
  kFlushed,
  kNarrowed,
  kLowPrecision,
};

// "zero_tail"; empty for kNone.
std::string_view NameOf(Symptom symptom);
// kUnknown for a name that this version does not have.
Symptom SymptomNamed(std::string_view name);

// Whether the symptom is a pattern that a wrong input would hardly produce in a sound kernel's output.
bool IsPattern(Symptom symptom);

// Whether the symptom is read from statistics of the error, so that tiles with one fault may get different ones.
bool IsStatistical(Symptom symptom);

struct Diagnosis {
  Symptom symptom = Symptom::kNone;
  std::string detail;  // the parameter, how much of the error it explains, and the place, in words
  Region where;
};

}  // namespace dumpdiff
