// What is kept of each dump until its run is finished, for merging and tracing.
#pragma once

#include <cstdint>
#include <memory>

#include "pipeline/model/dataflow.h"
#include "pipeline/sources/pypto/tile_loader.h"

namespace dumpdiff {

// Enough of a tile's values to tell that two dumps differ.
struct Fingerprint {
  float min = 0;
  float max = 0;
  float sum = 0;
  float abs_sum = 0;
  float rounding = 0;   // the share by which two dumps of the same values may differ
  int64_t finite = -1;  // negative if the values were not read

  bool DiffersFrom(const Fingerprint& other) const;
};

// How a dump sees its raw tensor.
struct RawLayout {
  const PyptoType* type = nullptr;
  Shape shape;  // in values

  // NOLINTNEXTLINE(modernize-use-nullptr): it means the implied 0
  std::strong_ordering operator<=>(const RawLayout&) const = default;
};

// Keeps each distinct layout once. It may be used from many threads.
class RawLayouts {
 public:
  RawLayouts();
  ~RawLayouts();
  const RawLayout* Of(const DumpHeader& header);

 private:
  struct Set;
  std::unique_ptr<Set> set_;
};

// One execution of a root function. Their order is the program's, whichever ran first.
struct RootRun {
  int64_t seq = 0;
  uint32_t func_id = 0;

  auto operator<=>(const RootRun&) const = default;  // NOLINT(modernize-use-nullptr): it means the implied 0
};

struct TileErrors {
  float largest = 0;        // infinite if only one side is finite somewhere
  float largest_share = 0;  // of the golden's RMS
  float rms_share = 0;
  float first = 0;  // of the first element over the tolerance, if there is one
  int64_t first_index = 0;
};

// What only an output needs.
struct OutputPlace {
  Loops loops;
  bool overhangs = false;
};

struct TileRecord {
  Box box;  // the valid elements, in the raw tensor
  uint64_t time_stamp = 0;
  const Golden* golden = nullptr;
  uint64_t address = 0;
  const RawLayout* layout = nullptr;
  RootRun root_run;
  uint64_t root_hash = 0;
  uint64_t func_hash = 0;
  uint32_t task = 0;
  int32_t core = 0;
  int32_t raw_magic = 0;
  ValueState state = ValueState::kUnread;
  Symptom symptom = Symptom::kNone;
  Absence absence = Absence::kNotInIndex;  // without a golden
  Ticks execution;
  Fingerprint fingerprint;
  TileErrors errors;
  std::unique_ptr<OutputPlace> output;  // null for an input

  bool IsRunning() const { return golden != nullptr && golden->IsRunning(); }
  bool IsUntouched() const { return golden == nullptr && absence == Absence::kUntouched; }
};

// The tile has a sound header, and `row` is complete.
TileRecord RecordOf(const LoadedTile& tile, const DumpName& name, const Row& row, RawLayouts& layouts);

}  // namespace dumpdiff
