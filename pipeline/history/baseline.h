// The nights that an earlier result folder remembers, and how tonight's runs stand to them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/model/nights.h"

namespace dumpdiff {

struct Baseline {
  std::string folder;
  std::string digest;
  std::vector<RunHistory> runs;  // each has a night
  int64_t first_night = 1;
  int64_t last_night = 0;
  // Only a job that replaces its own baseline can be another try of the first night. Any other names that night in
  // order to be compared with it.
  bool is_replaced = false;
};

struct SightedRun {
  std::string name;
  std::string identity;
  Sighting sighting;
  const RunHistory* history = nullptr;
};

// Finds the history of each run: by its name, and by its likeness where several differ only in their dates or where it
// was renamed. A run keeps the identity that it had under the same name.
void RecogniseRuns(const Baseline& baseline, std::span<SightedRun> runs);
// Whether runs of these names are recognised without their likeness.
bool AreKnownByName(const Baseline& baseline, std::span<const std::string> names);

// The number of the night that these runs are another try of, or else of the next night. They are another try if none
// was executed anew, other than those that were lost or in trouble on that night.
int64_t NumberOfNight(const Baseline& baseline, std::span<const SightedRun> runs);

// Null if the run had no rows on that night.
const Night* FindNight(const RunHistory& run, int64_t number);

// The run's nights that are still remembered on night `number`, that one included.
std::span<const Night> NightsUpTo(const RunHistory& run, int64_t number);

}  // namespace dumpdiff
