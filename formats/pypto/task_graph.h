// dyn_topo.txt: which task waits for which. It is CSV of integers, a line for each task:
//
//   seqNo,taskId,rootIndex,rootHash,opmagic,leafIndex,leafHash,coreType,psgId,wrapId,staticSuccCount,successors...
//
// The successors are task ids in the same batch. Hubs are tasks that never run and only pass dependencies on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "formats/core/bytes.h"
#include "formats/core/result.h"

namespace dumpdiff {

inline constexpr std::string_view kTaskGraphFileName = "dyn_topo.txt";
inline constexpr size_t kMaxTaskGraphBytes = size_t{512} << 20;

struct TaskId {
  int64_t seq = 0;
  uint32_t task = 0;  // without flag bits

  auto operator<=>(const TaskId&) const = default;  // NOLINT(modernize-use-nullptr): it means the implied 0
};

struct GraphTask {
  uint32_t callop = 0;
  std::vector<uint32_t> predecessors;  // in its batch
};

class TaskGraph {
 public:
  // A second launch repeats the numbers of the first, and adds its edges to them.
  static Result<TaskGraph> Parse(Bytes csv);
  static Result<TaskGraph> Read(const std::string& path);

  // Null if the file does not name the task.
  const GraphTask* Find(TaskId id) const;
  // Whether `later` waits for `earlier`, directly or through other tasks. A batch waits for those before it.
  bool WaitsFor(TaskId later, TaskId earlier) const;

 private:
  std::map<TaskId, GraphTask> tasks_;
};

}  // namespace dumpdiff
