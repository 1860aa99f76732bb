// The tasks of one device, in an order in which every tensor is written before it is read.
//
// Time stamps alone do not give one: a scheduler may start a consumer before it dumps the producer's outputs, and a
// consumer that reads too early really does run first. So tasks go by launch, by batch and by root function, then in
// the order in which the interpreter ran them, and after all that dyn_topo.txt has them wait for.
#pragma once

#include <span>
#include <vector>

#include "pipeline/sources/pypto/tile_record.h"

namespace dumpdiff {

// The dumps of a task: inputs, then ordinary outputs, then running ones. The halves of a mix kernel make one task,
// without the operands that each leaves untouched.
using ReplayedTask = absl::InlinedVector<size_t, 4>;

struct TaskOrder {
  std::vector<ReplayedTask> tasks;
  const TaskGraph* graph = nullptr;  // null if the run has none, or one that does not fit the dumps
};

// Orders the tasks of the items from `begin` to `end`.
TaskOrder OrderTasks(const RunInputs& inputs, std::span<const TileRecord> records, size_t begin, size_t end);

inline TaskId IdOf(const TileRecord& tile) { return {tile.root_run.seq, tile.task}; }

}  // namespace dumpdiff
