// A PyPTO run that a test writes task by task.
#pragma once

#include <string>
#include <vector>

#include "formats/io/directory.h"
#include "tests/support/program.h"
#include "tests/support/values.h"

namespace dumpdiff::testing {

using Values = std::vector<double>;

// A 16 x 16 tile at `row` of a raw tensor with `raw_rows` rows. The device has the golden's values unless told
// otherwise.
inline SimulatedOperand Tile(int32_t magic, const Values& golden, const Values& device = {}, int64_t row = 0,
                             int64_t raw_rows = 16, ElementType type = ElementType::kFloat16) {
  return {magic,
          {raw_rows, 16},
          {row, 0},
          MakeTensor(type, {16, 16}, device.empty() ? golden : device),
          MakeTensor(type, {16, 16}, golden)};
}

inline Values TileValues(uint64_t seed) { return NormalValues(256, seed); }

inline Values Times(double factor, const Values& values) {
  return Mapped(values, [=](double value) { return factor * value; });
}

class TestRun {
 public:
  explicit TestRun(const RunOptions& options = {}) : writer_(dir / "run", options) {}

  // Returns the names of the dumps. The kernel's hash is also its call-op.
  std::vector<std::string> Task(uint32_t kernel, const std::vector<SimulatedOperand>& inputs,
                                const std::vector<SimulatedOperand>& outputs, const Loops& loops = {},
                                int32_t core = 0) {
    return Task({.callop = kernel, .id = tasks_++, .core = core, .func_hash = kernel, .loops = loops}, inputs, outputs);
  }

  std::vector<std::string> Task(const SimulatedTask& task, const SimulatedOperands& inputs,
                                const SimulatedOperands& outputs) {
    std::vector<std::string> names = writer_.AddTask(task, inputs, outputs);
    for (std::string& name : names) name = BaseName(paths_.emplace_back(name));
    return names;
  }

  void Whole(int32_t magic, const std::vector<Values>& tiles, const Loops& loops = {}) {
    Values all;
    for (const Values& tile : tiles) all.insert(all.end(), tile.begin(), tile.end());
    Whole(magic, MakeTensor(ElementType::kFloat16, {std::ssize(all) / 16, 16}, all), loops);
  }

  void Whole(int32_t magic, const Tensor& tensor, const Loops& loops = {}) {
    writer_.AddWholeTensor(magic, "whole", tensor, loops);
  }

  std::string PathOf(const std::string& name) const { return JoinPath(ParentPath(paths_.front()), name); }

  Invocation Verify(std::vector<std::string> flags = {}) {
    if (!std::exchange(finished_, true)) writer_.Finish();
    flags.insert(flags.begin(), {"verify", "run"});
    return Dumpdiff(dir, flags);
  }

  TempDir dir;

 private:
  RunWriter writer_;
  std::vector<std::string> paths_;
  uint32_t tasks_ = 0;
  bool finished_ = false;
};

// Writes a small run with `dumpdiff demo`, with only the given faults.
inline void WriteDemo(const TempDir& dir, const std::string& folder, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {"demo", folder, "--size", "tiny", "--clean"});
  const Invocation demo = Dumpdiff(dir, flags);
  if (demo.status != 0) throw std::runtime_error(demo.err);
}

// Runs a shell command in the folder; "$0" is dumpdiff.
inline Finished Shell(const TempDir& dir, const std::string& command) {
  return RunProgram({"bash", "-c", command, DumpdiffPath()}, dir.Path());
}

}  // namespace dumpdiff::testing
