#include "compare/symptoms/symptom.h"

#include <array>

namespace dumpdiff {

std::string_view NameOf(Symptom symptom) {
  constexpr std::array<std::string_view, 14> kNames = {"",          "nonfinite", "all_zero",  "zero_tail",  "scaled",
                                                       "negated",   "offset",    "saturated", "transposed", "shifted",
                                                       "nz_layout", "sparse",    "noise",     "unknown"};
  return kNames[static_cast<size_t>(symptom)];
}

bool IsPattern(Symptom symptom) { return symptom != Symptom::kNone && symptom < Symptom::kSparse; }

}  // namespace dumpdiff
