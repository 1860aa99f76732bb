// The program.json and dyn_topo.txt of a simulated run: one loop body, with a call for each call-op.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "pipeline/tools/demo/simulated_task.h"

namespace dumpdiff {

class ProgramWriter {
 public:
  // The first task of a call-op defines the call, and the first call of a kernel its leaf.
  void AddTask(const SimulatedTask& task, const SimulatedOperands& inputs, const SimulatedOperands& outputs);

  bool HasLines() const { return has_lines_; }
  std::string ProgramText() const;
  std::string TaskGraphText() const;

 private:
  struct Copy {
    Operand operand;
    int32_t raw_magic;
    bool reshaping;
    bool untouched;
  };
  struct Call {
    SimulatedTask task;
    std::vector<Copy> copies;
  };
  struct Dispatch {
    uint32_t callop;
    std::vector<uint32_t> successors;
  };
  class Graph;

  std::vector<Call> calls_;
  std::map<uint32_t, size_t> call_numbers_;                      // by call-op
  std::map<std::pair<int64_t, uint32_t>, Dispatch> dispatches_;  // by batch and task id
  bool has_lines_ = false;
};

}  // namespace dumpdiff
