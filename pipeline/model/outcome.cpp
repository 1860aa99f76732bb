#include "pipeline/model/outcome.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/text/strings.h"

namespace dumpdiff {

std::string CoverageShortfall(const RunSummary& run, double least) {
  // A run without inputs is only a row that says why it has none.
  if (run.inputs.empty() || !run.excuse.empty()) return "";
  const std::map<std::string, Counts> whole = {{"", run.counts}};
  for (const auto& [device, counts] : run.covered.empty() ? whole : run.covered) {
    const bool expects_any = counts.Compared() + counts.skip - counts.exempt + counts.missing > 0;
    if (!expects_any || counts.Coverage() >= least) continue;
    return fmt::format("only {:.1f}% {}was compared", 100 * counts.Coverage(),
                       device.empty() ? "" : "of device " + device + ' ');
  }
  return "";
}

ExitStatus ExitStatusOf(const std::vector<RunSummary>& runs, const ExitPolicy& policy) {
  const Counts counts = TotalCounts(runs);
  const auto lost =
      std::ranges::count_if(runs, [](const auto& run) { return !run.lost.empty() && run.excuse.empty(); });
  if (counts.error > lost) return {kExitTrouble, "some inputs are damaged or unreadable"};
  if (lost > 0) return {kExitTrouble, lost == 1 ? "a run is lost" : fmt::format("{} runs are lost", lost)};
  if (counts.Compared() == 0) return {kExitTrouble, "nothing was compared"};
  for (const RunSummary& run : runs) {
    const std::string shortfall = CoverageShortfall(run, policy.min_coverage);
    if (shortfall.empty()) continue;
    return {kExitTrouble,
            fmt::format("{}{}, and --min-coverage is {}", runs.size() > 1 ? "in " + Printable(run.name) + ", " : "",
                        shortfall, policy.min_coverage)};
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
