#include "pipeline/report/summary_json.h"

#include <nlohmann/json.hpp>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

using Json = nlohmann::ordered_json;

Json CountsJson(const Counts& counts) {
  return {{"pass", counts.pass},     {"fail", counts.fail},          {"skip", counts.skip},
          {"error", counts.error},   {"missing", counts.missing},    {"suspect", counts.suspect},
          {"waived", counts.waived}, {"uncovered", counts.uncovered}};
}

Json RuleJson(const RuleChoice& rule) {
  Json json = {{"name", rule.name}};
  for (const auto& [key, value] : {std::pair("rtol", rule.rtol), {"atol", rule.atol}, {"ulp", rule.ulp}}) {
    if (value) json[key] = *value;
  }
  for (const auto& [key, value] : {std::pair("equal_inf", rule.equal_inf), {"equal_nan", rule.equal_nan}}) {
    if (value) json[key] = *value;
  }
  return json;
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
  for (const StageTime& stage : timing.stages) json["stages"][stage.name] = stage.seconds;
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
                  {"causes", Json::array()},
                  {"changes", Json::object()},
                  {"rule", RuleJson(outcome.rule)},
                  {"warnings", std::move(warnings)},
                  {"inputs", std::move(inputs)},
                  {"runs", std::move(runs)},
                  {"timing", TimingJson(outcome)}};
  for (const auto& [name, text] : outcome.extra) summary[name] = Json::parse(text);
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace dumpdiff
