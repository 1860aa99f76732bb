// What is remembered of a run from night to night. All its text is printable.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dumpdiff {

inline constexpr int64_t kNightsKept = 30;

// Digests by which a run is recognised under another name. Each is 0 if it is not known.
struct Likeness {
  uint64_t kernels = 0;  // of what it computes
  uint64_t sizes = 0;    // of the sizes of its goldens
  uint64_t values = 0;   // of a sample of them
};

// What one dump adds to Sighting::execution, and to Likeness::kernels, which leaves out its task id and time.
uint64_t ExecutionMarkOf(std::string_view dump_name);
uint64_t ExecutionMarkOf(uint64_t stable_hash_of_name);
uint64_t KernelMarkOf(std::string_view dump_name);

// What a run's files tell before any is compared.
struct Sighting {
  uint64_t execution = 0;  // differs whenever the run is executed again; 0 if it left nothing to compare
  int64_t devices = 0;     // that left something to compare
  Likeness likeness;
};

struct Night {
  int64_t number = 0;  // the same for all runs of a job
  std::string date;    // of the inputs
  uint64_t execution = 0;
  int64_t devices = 0;
  bool troubled = false;  // by damage, or by comparing little
  std::string rows;       // see NightRows
};

struct RunHistory {
  std::string identity;
  std::string name;  // its latest
  Likeness likeness;
  std::string keys;           // a zstd frame with a line for each row that one of the nights has
  std::vector<Night> nights;  // in order; a night on which the run had no rows is not among them
};

}  // namespace dumpdiff
