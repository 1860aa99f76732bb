// What is kept of each dump until its run is finished, for merging and tracing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "pipeline/pypto/tile_loader.h"

namespace dumpdiff {

// For tracing, where non-finite values that the golden shares are right. Later ones are worse.
enum class TileState : uint8_t { kUnread, kNotCompared, kIdentical, kRight, kOutliers, kWrong };

// Enough of a tile's values to tell that two dumps differ.
struct Fingerprint {
  float min = 0;
  float max = 0;
  float sum = 0;
  float abs_sum = 0;
  int64_t finite = -1;  // negative if the values were not read

  // Sums are taken in an order that depends on the golden, so they need only be close.
  bool DiffersFrom(const Fingerprint& other) const;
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
  Shape raw_shape;
  Loops loops;
  bool overhangs = false;
};

struct TileRecord {
  Box box;  // the valid elements, in the raw tensor
  uint64_t time_stamp = 0;
  const Golden* golden = nullptr;
  uint64_t address = 0;
  uint64_t layout = 0;  // a hash of the raw tensor's shape and type
  uint64_t root_hash = 0;
  uint64_t func_hash = 0;
  uint32_t task = 0;
  int32_t core = 0;
  int32_t raw_magic = 0;
  TileState state = TileState::kUnread;
  Symptom symptom = Symptom::kNone;
  Ticks execution;
  Fingerprint fingerprint;
  TileErrors errors;
  std::unique_ptr<OutputPlace> output;  // null for an input

  bool IsAtomic() const { return golden != nullptr && golden->atomic; }
};

// The tile has a sound header, and `row` is complete.
TileRecord RecordOf(const LoadedTile& tile, bool is_output, const Row& row);

}  // namespace dumpdiff
