#include "compare/symptoms/diagnose.h"

#include <fmt/core.h>

namespace dumpdiff {

Diagnosis Diagnose(const TensorView& /*golden*/, const TensorView& /*tested*/, const Rule& rule,
                   const Statistics& statistics) {
  if (rule.Objection(statistics).empty()) return {};
  if (statistics.UnsharedNonFinite() == 0) return {Symptom::kUnknown, ""};
  return {Symptom::kNonFinite, fmt::format("{} elements are non-finite on one side", statistics.UnsharedNonFinite())};
}

}  // namespace dumpdiff
