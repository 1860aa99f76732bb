// The second pass that finds the wrong elements themselves.
#pragma once

#include <span>
#include <vector>

#include "compare/rules/rule.h"
#include "formats/core/tensor_view.h"

namespace dumpdiff {

struct Offender {
  Wide golden = 0;
  Wide tested = 0;
  Wide error = 0;  // absolute, or in ULP under a ULP rule
  double tolerance = 0;
  int64_t flat_index = 0;
};

enum class OffenceKind { kAny, kOverLimit, kNonFinite };

// The first `limit` elements, in row-major order, that are over a limit of the rule or are non-finite in a way that it
// does not accept. `statistics` are those of the same pair and rule.
std::vector<Offender> FirstOffenders(const TensorView& golden, const TensorView& tested, const Rule& rule,
                                     const Statistics& statistics, size_t limit, OffenceKind kind = OffenceKind::kAny);

// The `limit` offenders with the largest errors, worst first. Non-finite ones count as the worst.
std::vector<Offender> WorstOffenders(const TensorView& golden, const TensorView& tested, const Rule& rule,
                                     const Statistics& statistics, size_t limit);

}  // namespace dumpdiff
