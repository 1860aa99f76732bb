// Replays what the tasks of a device did to some of its memory. What happens at one address has no bearing on another,
// so many of these run at once.
#pragma once

#include <unordered_map>
#include <variant>

#include "pipeline/sources/pypto/absent_operands.h"
#include "pipeline/sources/pypto/dumped_run.h"
#include "pipeline/sources/pypto/write_history.h"

namespace dumpdiff {

// An output that equals its golden, and so is in no step.
struct UnlistedWrite {
  size_t item;
};

// An input that left no dump.
struct UnseenRead {
  const Golden* golden;
  size_t group;  // see Dataflow::writer_groups
};

using Access = std::variant<Read*, Write*, UnlistedWrite, UnseenRead>;

// What all replays of a device consult.
struct DeviceFacts {
  DeviceFacts(const DumpedRun& run, std::span<const TileRecord> of_device);

  // The judged sum that a running output adds to, or null.
  const MergedTensor* SumOf(size_t item) const;

  SharedAddresses shared_addresses;
  AbsentOperands absent;
  std::unordered_map<size_t, const MergedTensor*> sums;  // by running output
};

// Takes, in order, all accesses to some addresses, and fills in who wrote what they find there.
void ReplayMemory(const DumpedRun& run, const DeviceFacts& facts, std::span<const Access> accesses,
                  std::span<WriterGroup> writer_groups);

}  // namespace dumpdiff
