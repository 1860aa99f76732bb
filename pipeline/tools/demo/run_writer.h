// Writes the files of a PyPTO run. Everything throws if it cannot write.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/io/output_file.h"
#include "formats/pypto/dump_header.h"
#include "formats/pypto/index_file.h"
#include "pipeline/tools/demo/program_writer.h"

namespace dumpdiff {

struct RunOptions {
  int generation = 4;
  int night = 0;  // changes the pid, addresses and times
  int device = 0;
  bool loop_info = true;    // whether the index records loop values
  bool task_graph = false;  // whether there is a dyn_topo.txt
};

class RunWriter {
 public:
  RunWriter(std::string folder, const RunOptions& options);

  // Returns the paths of the dumps, inputs first.
  std::vector<std::string> AddTask(const SimulatedTask& task, const SimulatedOperands& inputs,
                                   const SimulatedOperands& outputs);
  // The tensor graph's golden of a raw tensor.
  void AddWholeTensor(int32_t raw_magic, const std::string& symbol, const Tensor& golden, const Loops& loops = {});
  void Finish();

  const std::string& VerifyFolder() const { return verify_; }

 private:
  using Cells = std::map<IndexColumn, std::string>;

  void WriteDumps(const SimulatedTask& task, const SimulatedOperands& operands, bool outputs,
                  std::vector<std::string>& paths) const;
  void AddOperandRows(const SimulatedTask& task, const SimulatedOperand& operand, Operand position);
  // Returns the name of the row's file, which is written if there is a `golden` with elements.
  std::string AddRow(Cells cells, const Loops& loops, const Tensor& golden, bool write_file);

  std::string folder_;
  RunOptions options_;
  std::string dumps_;
  std::string verify_;
  OutputFile index_;
  int64_t rows_ = 0;
  uint64_t clock_;
  std::map<int32_t, std::string> profile_;  // the JSON of each core's tasks
  ProgramWriter program_;
  std::string exceptions_;  // lines of the interpreter's own report
};

// A dense tensor with the given values, rounded to the type.
Tensor MakeTensor(ElementType type, const Shape& shape, const std::vector<double>& values);

}  // namespace dumpdiff
