#include "pipeline/job/night_plan.h"

#include <algorithm>

#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

std::vector<SightedRun> Recognised(const Baseline& baseline, std::span<Source* const> sources) {
  std::vector<SightedRun> runs;
  for (const Source* source : sources)
    runs.push_back({source->findings.name, source->findings.identity, source->sighting});
  RecogniseRuns(baseline, runs);
  for (size_t i = 0; i < runs.size(); ++i) {
    Findings& findings = sources[i]->findings;
    findings.identity = runs[i].identity;
    sources[i]->history = runs[i].history;
    if (runs[i].history != nullptr && runs[i].history->identity != Printable(findings.identity)) {
      findings.notes.push_back("it has the rows of " + runs[i].history->name + ", and takes over its history");
    }
  }
  return runs;
}

std::vector<const RunHistory*> Unclaimed(const Baseline& baseline, std::span<const SightedRun> runs, int64_t night) {
  std::vector<bool> claimed(baseline.runs.size());
  for (const SightedRun& run : runs) {
    if (run.history != nullptr) claimed[run.history - baseline.runs.data()] = true;
  }
  std::vector<const RunHistory*> unclaimed;
  for (size_t i = 0; i < claimed.size(); ++i) {
    if (!claimed[i] && baseline.runs[i].nights.back().number > night - kNightsKept) {
      unclaimed.push_back(&baseline.runs[i]);
    }
  }
  return unclaimed;
}

Obstacle Loss(const Judge& judge, const std::string& what, Findings& findings) {
  findings.lost = what;
  const std::string excuse = judge.ExcuseOf(std::array{findings.name, findings.identity});
  if (excuse.empty()) return {ObstacleKind::kDamaged, "lost: " + what};
  return {ObstacleKind::kLostAndWaived, fmt::format("{}; {}", what, excuse), true};
}

void NoteLostDevices(const Judge& judge, int64_t night, std::unique_ptr<Source>& source) {
  if (source->history == nullptr) return;
  const Night* fullest = nullptr;
  for (const Night& each : NightsUpTo(*source->history, night)) {
    if (fullest == nullptr || each.devices >= fullest->devices) fullest = &each;
  }
  const int64_t devices = source->sighting.devices;
  if (fullest == nullptr || fullest->devices <= devices) return;
  const std::string date = fullest->date.substr(0, 10);
  if (devices == 0) {
    const std::vector<Pair>& troubles = source->troubles;
    const std::string why = troubles.empty() ? "it has no dumps or no npu_out" : troubles.front().golden.error().words;
    const Obstacle loss = Loss(judge, fmt::format("{}; it was last compared on {}", why, date), source->findings);
    source = MakeOneRowSource(*source, loss);
    source->findings.inputs.clear();
  } else {
    const std::string what = fmt::format("only {} of the {} devices of {} have dumps", devices, fullest->devices, date);
    source->troubles.push_back(Pair::OfRun("devices", Loss(judge, what, source->findings), "|devices"));
  }
}

}  // namespace

NightPlan PlanNightOfOneRun(const Baseline& baseline, Source& source) {
  std::vector<SightedRun> runs = Recognised(baseline, std::array{&source});
  if (baseline.runs.size() == 1) source.history = runs.front().history = &baseline.runs.front();
  return {std::nullopt, Unclaimed(baseline, runs, baseline.last_night + 1)};
}

NightPlan PlanNight(const Baseline& baseline, const Judge& judge, bool sees_all, Sources& sources) {
  std::vector<Source*> pointers(sources.size());
  std::ranges::transform(sources, pointers.begin(), &std::unique_ptr<Source>::get);
  const std::vector<SightedRun> runs = Recognised(baseline, pointers);
  const int64_t night = NumberOfNight(baseline, runs);
  for (std::unique_ptr<Source>& source : sources) NoteLostDevices(judge, night, source);
  if (!sees_all) return {night, Unclaimed(baseline, runs, night)};
  for (const RunHistory* history : Unclaimed(baseline, runs, night)) {
    std::unique_ptr<Source> source = MakeEmptySource(history->name);
    source->findings.identity = history->identity;
    source->history = history;
    // When an earlier night is tried again, runs that came later are not lost.
    if (const std::span<const Night> nights = NightsUpTo(*history, night); !nights.empty()) {
      const std::string what = "it is not there; it was last seen on " + nights.back().date.substr(0, 10);
      source->troubles.push_back(Pair::OfRun(history->name, Loss(judge, what, source->findings), "run"));
    }
    sources.push_back(std::move(source));
  }
  return {night};
}

}  // namespace dumpdiff
