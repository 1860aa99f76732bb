#include "pipeline/model/outcome.h"

#include <fmt/core.h>

namespace dumpdiff {

ExitStatus ExitStatusOf(const Counts& counts, const ExitPolicy& policy) {
  if (counts.error > 0) return {kExitTrouble, "some inputs are damaged or unreadable"};
  if (counts.Compared() == 0) return {kExitTrouble, "nothing was compared"};
  if (counts.Coverage() < policy.min_coverage) {
    return {kExitTrouble, fmt::format("only {:.1f}% was compared, and --min-coverage is {}", 100 * counts.Coverage(),
                                      policy.min_coverage)};
  }
  if (policy.only_new_failures ? counts.newly_failing > 0 : counts.fail > counts.waived)
    return {kExitFailed, "tensors fail"};
  if (policy.strict && counts.skip + counts.suspect + counts.missing + counts.uncovered > 0) {
    return {kExitFailed, "--strict allows nothing skipped, suspect, missing or uncovered", true};
  }
  return {};
}

double Timing::OneThreadSeconds() const {
  double sum = 0;
  for (const StageTime& stage : stages) sum += stage.serial ? stage.seconds : 0;
  return sum;
}

std::string_view Version() { return DUMPDIFF_VERSION; }

}  // namespace dumpdiff
