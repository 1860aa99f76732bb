#include "pipeline/output/reports.h"

#include <algorithm>
#include <cmath>

#include "formats/text/csv_writer.h"
#include "formats/text/strings.h"
#include "pipeline/output/findings_text.h"
#include "pipeline/output/stored_json.h"

namespace dumpdiff {
namespace {

Json CountsJson(const Counts& counts) {
  return {{"pass", counts.pass},     {"fail", counts.fail},           {"skip", counts.skip},
          {"error", counts.error},   {"missing", counts.missing},     {"suspect", counts.suspect},
          {"waived", counts.waived}, {"uncovered", counts.uncovered}, {"weak", counts.weak}};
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
          {"consumer", TaskJson(cause.consumer)},
          {"new_failures", cause.new_failures},
          {"worse", cause.worse},
          {"flaky", cause.flaky},
          {"waived", cause.waived},
          {"owner", cause.owner},
          {"where", cause.where},
          {"operation", cause.operation}};
}

Json ChangesJson(const Changes& changes) {
  return {{"new_failure", changes.new_failure},
          {"still_failing", changes.still_failing},
          {"fixed", changes.fixed},
          {"drifted", changes.drifted},
          {"added", changes.added},
          {"vanished", changes.vanished},
          {"worse", changes.worse},
          {"flaky", changes.flaky}};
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
  if (timing.digests)
    json.update({{"results_digest", timing.digests->results}, {"history_digest", timing.digests->history}});
  if (timing.runs_resumed > 0) json["runs_resumed"] = timing.runs_resumed;
  for (const StageTime& stage : timing.stages) json["stages"][stage.name] = stage.seconds;
  if (!timing.stages.empty()) json["one_thread_seconds"] = timing.OneThreadSeconds();
  return json;
}

Json PassesJson(const std::vector<StepFindings>& steps) {
  Json json = {{"first_change", nullptr}, {"steps", Json::array()}};
  if (const auto step = std::ranges::find_if(steps, [](const auto& one) { return one.first_changed.has_value(); });
      step != steps.end()) {
    const ChangedOperation& first = *step->first_changed;
    json["first_change"] = {{"phase", step->after},      {"since", step->before}, {"opcode", first.opcode},
                            {"opmagic", first.op_magic}, {"loops", first.loops},  {"name", first.file}};
    json["first_change"]["source"] = step->source;
    json["first_change"]["survives"] = step->survives ? Json(*step->survives) : nullptr;
  }
  for (const StepFindings& step : steps) {
    json["steps"].push_back({{"before", step.before},
                             {"after", step.after},
                             {"unchanged", step.unchanged},
                             {"within_tolerance", step.within_tolerance},
                             {"changed", step.changed},
                             {"not_compared", step.not_compared},
                             {"removed", step.OpcodeChanges(-1)},
                             {"added", step.OpcodeChanges(1)},
                             {"exempt", step.exempt},
                             {"left_out", step.left_out},
                             {"coverage", step.Coverage()}});
  }
  return json;
}

// JSON has no number for NaN or infinity.
Json FigureJson(double value) {
  if (!std::isfinite(value)) return NumberText(value);
  if (std::abs(value) < 0x1p53 && value == std::floor(value)) return static_cast<int64_t>(value);
  return value;
}

Json ThreeWayJson(const Outcome& outcome) {
  std::multimap<std::pair<std::string_view, std::string_view>, const ThreeWayResult*> sorted;
  for (const RunSummary& run : outcome.runs) {
    for (const auto& [name, result] : run.three_way) sorted.insert({{run.name, name}, &result});
  }
  Json items = Json::array();
  for (const auto& [where, result] : sorted) {
    Json& item = items.emplace_back(Json{{"run", Printable(where.first)},
                                         {"name", Printable(where.second)},
                                         {"rule", result->rule},
                                         {"status", NameOf(result->Status())},
                                         {"reason", result->Tokens()}});
    for (const SideFigure& figure : result->figures) {
      item["tested"][std::string(figure.name)] = FigureJson(figure.tested);
      item["benchmark"][std::string(figure.name)] = FigureJson(figure.benchmark);
    }
  }
  return items;
}

// For a place whose line begins with `margin`.
std::string Indented(const Json& json, std::string_view margin) {
  const std::string text = json.dump(2, ' ', false, Json::error_handler_t::replace);
  std::string_view rest = text;
  std::string indented(TakeUntil('\n', rest));
  while (!rest.empty()) indented.append("\n").append(margin).append(TakeUntil('\n', rest));
  return indented;
}

}  // namespace

void WriteSummaryJson(const Outcome& outcome, const TextSink& write) {
  const Counts counts = TotalCounts(outcome.runs);
  Json inputs = Json::array();
  Json warnings = Json::array();
  Json runs = Json::array();
  Json lost = Json::array();
  for (const RunSummary& run : outcome.runs) {
    for (const ChosenInput& input : run.inputs) {
      inputs.push_back({{"run", Printable(run.name)}, {"what", input.what}, {"path", Printable(input.path)}});
    }
    for (const std::string& warning : run.warnings) warnings.push_back(Printable(warning));
    runs.push_back({{"run", Printable(run.name)}, {"counts", CountsJson(run.counts)}, {"notes", run.notes}});
    if (!run.lost.empty()) {
      lost.push_back(
          {{"run", Printable(run.name)}, {"reason", Printable(run.lost)}, {"waived", Printable(run.excuse)}});
    }
    if (!outcome.baseline.empty()) runs.back()["changes"] = ChangesJson(run.changes);
  }
  for (const std::string& warning : outcome.warnings) warnings.push_back(Printable(warning));
  Json summary = {{"format", kResultFormat},
                  {"tool", "dumpdiff"},
                  {"version", Version()},
                  {"command", outcome.command},
                  {"exit_status", outcome.status.code},
                  {"counts", CountsJson(counts)},
                  {"coverage", counts.Coverage()},
                  {"skips", TotalSkips(outcome.runs)},
                  {"exempt", counts.exempt},
                  {"causes", Json::array()},
                  {"changes", ChangesJson(outcome.changes)},
                  {"baseline", BaselineJson(outcome)},
                  {"lost", std::move(lost)},
                  {"rule", outcome.rule},
                  {"judged_by", RulesUsed(outcome)},
                  {"warnings", std::move(warnings)},
                  {"inputs", std::move(inputs)},
                  {"runs", std::move(runs)},
                  {"timing", TimingJson(outcome)}};
  if (!outcome.runs.empty() && !outcome.runs[0].pass_steps.empty())
    summary["passes"] = PassesJson(outcome.runs[0].pass_steps);
  if (Json three_way = ThreeWayJson(outcome); !three_way.empty()) summary["three_way"] = std::move(three_way);
  // There may be very many causes, so they are put in one at a time.
  constexpr std::string_view kBeforeCauses = "\n  \"causes\": [";
  const std::string text = Indented(summary, "") + '\n';
  const size_t place = text.find(kBeforeCauses) + kBeforeCauses.size();
  write(std::string_view(text).substr(0, place));
  for (const Cause& cause : outcome.causes)
    write("\n    " + Indented(CauseJson(cause), "    ") + (&cause == &outcome.causes.back() ? "\n  " : ","));
  write(std::string_view(text).substr(place));
}

}  // namespace dumpdiff
