#include "pipeline/report/summary_json.h"

#include "formats/text/strings.h"
#include "pipeline/report/record_json.h"

namespace dumpdiff {
namespace {

Json CountsJson(const Counts& counts) {
  return {{"pass", counts.pass},     {"fail", counts.fail},          {"skip", counts.skip},
          {"error", counts.error},   {"missing", counts.missing},    {"suspect", counts.suspect},
          {"waived", counts.waived}, {"uncovered", counts.uncovered}};
}

Json TaskJson(const NamedTask& task) { return task.func_hash.empty() ? Json() : Json(task); }

Json CauseJson(const Cause& cause) {
  return {{"id", cause.id},
          {"func_hash", cause.func_hash},
          {"opcode", cause.opcode},
          {"symptom", cause.symptom},
          {"role", cause.role},
          {"origins", cause.origins},
          {"inherited", cause.inherited},
          {"runs", cause.runs},
          {"first", cause.first},
          {"run", cause.run},
          {"device", cause.device},
          {"detail", cause.detail},
          {"traits", cause.traits},
          {"command", cause.command},
          {"source", cause.source},
          {"headline", HeadlineOf(cause)},
          {"producer", TaskJson(cause.producer)},
          {"consumer", TaskJson(cause.consumer)}};
}

Json ChangesJson(const Changes& changes) {
  return {{"new_failure", changes.new_failure},
          {"still_failing", changes.still_failing},
          {"fixed", changes.fixed},
          {"drifted", changes.drifted},
          {"added", changes.added},
          {"vanished", changes.vanished}};
}

Json BaselineJson(const Outcome& outcome) {
  if (outcome.baseline.empty()) return nullptr;
  Json times = Json::array();
  for (const RunSummary& run : outcome.runs) {
    for (const KernelTimeChange& change : run.changes.kernel_times) {
      times.push_back(change);
      times.back()["run"] = Printable(run.name);
    }
  }
  return {{"folder", Printable(outcome.baseline)},
          {"failing_since", outcome.changes.failing_since},
          {"no_longer_compared", outcome.changes.no_longer_compared},
          {"first_vanished", outcome.changes.vanished_keys},
          {"kernel_times", std::move(times)}};
}

Json TimingJson(const Outcome& outcome) {
  const Timing& timing = outcome.timing;
  const uint64_t bytes = TotalBytesRead(outcome.runs);
  Json json = {{"started", timing.started},
               {"seconds", timing.seconds},
               {"cpu_seconds", timing.cpu_seconds},
               {"bytes_read", bytes},
               {"gb_per_second", static_cast<double>(bytes) / 1e9 / timing.seconds},
               {"threads", timing.threads},
               {"simd_target", timing.simd_target}};
  if (timing.runs_resumed > 0) json["runs_resumed"] = timing.runs_resumed;
  for (const StageTime& stage : timing.stages) json["stages"][stage.name] = stage.seconds;
  if (!timing.stages.empty()) json["one_thread_seconds"] = timing.OneThreadSeconds();
  return json;
}

}  // namespace

std::string SummaryJson(const Outcome& outcome) {
  const Counts counts = TotalCounts(outcome.runs);
  Json inputs = Json::array();
  Json warnings = Json::array();
  Json runs = Json::array();
  for (const RunSummary& run : outcome.runs) {
    for (const ChosenInput& input : run.inputs) {
      inputs.push_back({{"run", Printable(run.name)}, {"what", input.what}, {"path", Printable(input.path)}});
    }
    for (const std::string& warning : run.warnings) warnings.push_back(Printable(warning));
    runs.push_back({{"run", Printable(run.name)}, {"counts", CountsJson(run.counts)}, {"notes", run.notes}});
    if (!outcome.baseline.empty()) runs.back()["changes"] = ChangesJson(run.changes);
  }
  for (const std::string& warning : outcome.warnings) warnings.push_back(Printable(warning));
  Json causes = Json::array();
  for (const Cause& cause : outcome.causes) causes.push_back(CauseJson(cause));
  Json summary = {{"format", kResultFormat},
                  {"tool", "dumpdiff"},
                  {"version", Version()},
                  {"command", outcome.command},
                  {"exit_status", outcome.status.code},
                  {"counts", CountsJson(counts)},
                  {"coverage", counts.Coverage()},
                  {"skips", TotalSkips(outcome.runs)},
                  {"exempt", counts.exempt},
                  {"causes", std::move(causes)},
                  {"changes", ChangesJson(outcome.changes)},
                  {"baseline", BaselineJson(outcome)},
                  {"rule", outcome.rule},
                  {"warnings", std::move(warnings)},
                  {"inputs", std::move(inputs)},
                  {"runs", std::move(runs)},
                  {"timing", TimingJson(outcome)}};
  for (const auto& [name, text] : outcome.extra) summary[name] = Json::parse(text);
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace dumpdiff
