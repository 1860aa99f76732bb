// How a run differs from earlier nights.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dumpdiff {

struct KernelTimeChange {
  std::string func_hash;
  std::string opcode;
  int64_t tasks = 0;
  double ratio = 1;  // the median of tonight's time over the baseline's, task by task
};

struct Changes {
  int64_t new_failure = 0;
  int64_t still_failing = 0;
  int64_t fixed = 0;
  int64_t drifted = 0;
  int64_t added = 0;
  int64_t worse = 0;
  int64_t flaky = 0;
  int64_t vanished = 0;
  int64_t no_longer_compared = 0;
  int64_t no_longer_waived = 0;
  int64_t stale_runs = 0;                  // that were not executed again since the night before
  std::string failing_since;               // the earliest of the rows that still fail
  std::vector<std::string> vanished_keys;  // the first few
  std::vector<KernelTimeChange> kernel_times;
  bool repeats_first_night = false;  // so that the baseline has nothing earlier

  void NoteVanished(const std::string& key);
  void NoteFailingSince(const std::string& date);
  // Adds all but the last two members, which mean something only with their run.
  void Add(const Changes& other);
};

}  // namespace dumpdiff
