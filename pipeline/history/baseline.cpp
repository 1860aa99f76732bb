#include "pipeline/history/baseline.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "formats/text/strings.h"
#include "pipeline/model/keys.h"

namespace dumpdiff {
namespace {

struct Candidates {
  std::vector<SightedRun*> tonight;
  std::vector<const RunHistory*> known;
};

// Pairs, in order, the candidates that agree in a mark and takes them off the lists. A mark with a 0 in it is unknown.
template <typename MarkOf>
void PairAlike(Candidates& left, const MarkOf& mark_of) {
  std::multimap<std::array<uint64_t, 3>, const RunHistory**> by_mark;
  for (const RunHistory*& known : left.known) {
    const std::array<uint64_t, 3> mark = mark_of(Sighting{known->nights.back().execution, 0, known->likeness});
    if (std::ranges::count(mark, 0) == 0) by_mark.emplace(mark, &known);
  }
  std::erase_if(left.tonight, [&](SightedRun* run) {
    const auto [first, end] = by_mark.equal_range(mark_of(run->sighting));
    if (first == end) return false;
    run->history = std::exchange(*by_mark.extract(first).mapped(), nullptr);
    return true;
  });
  std::erase(left.known, nullptr);
}

using RunMark = std::array<uint64_t, 3>;

void PairRunsOfTheSameRows(Candidates& left) {
  PairAlike(left, [](const Sighting& run) { return RunMark{run.execution, run.likeness.kernels, 1}; });
  PairAlike(left, [](const Sighting& run) {
    return RunMark{run.likeness.kernels, run.likeness.sizes, run.likeness.values};
  });
  PairAlike(left, [](const Sighting& run) { return RunMark{run.likeness.kernels, run.likeness.sizes, 1}; });
  // A result folder without a history does not tell the sizes.
  const auto sized = std::stable_partition(left.known.begin(), left.known.end(),
                                           [](const RunHistory* run) { return run->likeness.sizes == 0; });
  const std::vector<const RunHistory*> others(sized, left.known.end());
  left.known.erase(sized, left.known.end());
  PairAlike(left, [](const Sighting& run) { return RunMark{run.likeness.kernels, 1, 1}; });
  left.known.insert(left.known.end(), others.begin(), others.end());
}

void PairRunsOfOneName(Candidates& left, int64_t last_night) {
  std::ranges::stable_sort(left.known, {}, &RunHistory::name);
  const auto is_one_each = [&] { return left.tonight.size() == 1 && left.known.size() == 1; };
  if (is_one_each()) return PairAlike(left, [](const Sighting&) { return RunMark{1, 1, 1}; });
  PairRunsOfTheSameRows(left);
  // A device that stops early changes the dumps and not the goldens.
  PairAlike(left, [](const Sighting& run) { return RunMark{run.likeness.sizes, run.likeness.values, 1}; });
  PairAlike(left, [](const Sighting& run) { return RunMark{run.likeness.sizes, 1, 1}; });
  // A new compiler changes everything. Then only the order is left, if no run came or went.
  const auto older = std::stable_partition(left.known.begin(), left.known.end(), [&](const RunHistory* run) {
    return run->nights.back().number == last_night;
  });
  if (older - left.known.begin() == std::ssize(left.tonight)) {
    PairAlike(left, [](const Sighting&) { return RunMark{1, 1, 1}; });
  }
}

bool IsAnotherTry(std::span<const SightedRun> runs, int64_t number) {
  bool any_same = false;
  for (const SightedRun& run : runs) {
    if (run.sighting.execution == 0) continue;
    if (run.history == nullptr || run.history->nights.front().number > number) return false;
    const Night* night = FindNight(*run.history, number);
    const bool same = night != nullptr && night->execution == run.sighting.execution;
    if (!same && night != nullptr && !night->troubled) return false;
    any_same |= same;
  }
  return any_same;
}

}  // namespace

void RecogniseRuns(const Baseline& baseline, std::span<SightedRun> runs) {
  std::map<std::string, Candidates> by_name;
  for (SightedRun& run : runs) by_name[Printable(StableRunName(run.name))].tonight.push_back(&run);
  for (const RunHistory& known : baseline.runs) by_name[StableRunName(known.name)].known.push_back(&known);
  Candidates renamed;
  for (auto& [name, left] : by_name) {
    std::set<std::string> taken;
    for (const RunHistory* known : left.known) taken.insert(known->identity);
    const std::vector<SightedRun*> named = left.tonight;
    PairRunsOfOneName(left, baseline.last_night);
    int repeat = 0;
    for (SightedRun* run : named) {
      std::string suffix = run->history != nullptr && run->history->identity.starts_with(name)
                               ? run->history->identity.substr(name.size())
                               : "";
      while (run->history == nullptr && !taken.insert(name + suffix).second) {
        repeat = std::max(repeat + 1, 2);
        suffix = '#' + std::to_string(repeat);
      }
      run->identity = StableRunName(run->name) + suffix;
    }
    renamed.tonight.insert(renamed.tonight.end(), left.tonight.begin(), left.tonight.end());
    renamed.known.insert(renamed.known.end(), left.known.begin(), left.known.end());
  }
  PairRunsOfTheSameRows(renamed);
}

bool AreKnownByName(const Baseline& baseline, std::span<const std::string> names) {
  std::map<std::string, int> unclaimed;
  for (const RunHistory& known : baseline.runs) ++unclaimed[StableRunName(known.name)];
  return std::ranges::all_of(names,
                             [&](const std::string& name) { return unclaimed[Printable(StableRunName(name))]-- == 1; });
}

int64_t NumberOfNight(const Baseline& baseline, std::span<const SightedRun> runs) {
  const int64_t earliest =
      std::max(baseline.first_night + (baseline.is_replaced ? 0 : 1), baseline.last_night - kNightsKept + 1);
  for (int64_t number = baseline.last_night; number >= earliest; --number) {
    if (IsAnotherTry(runs, number)) return number;
  }
  return baseline.last_night + 1;
}

const Night* FindNight(const RunHistory& run, int64_t number) {
  const auto found = std::ranges::find(run.nights, number, &Night::number);
  return found == run.nights.end() ? nullptr : &*found;
}

std::span<const Night> NightsUpTo(const RunHistory& run, int64_t number) {
  return {std::ranges::upper_bound(run.nights, number - kNightsKept, {}, &Night::number),
          std::ranges::upper_bound(run.nights, number, {}, &Night::number)};
}

}  // namespace dumpdiff
