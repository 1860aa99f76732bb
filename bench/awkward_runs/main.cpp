// Writes runs of tiny tiles in shapes that tempt a comparator to look at all pairs of tasks. bench/growth.py times
// them. Usage: bench_awkward_runs [SHAPE TASKS FOLDER]. Without arguments it lists the shapes.
#include <fmt/core.h>

#include <functional>
#include <map>

#include "pipeline/tools/demo/run_writer.h"

namespace dumpdiff {
namespace {

constexpr int64_t kWidth = 8;
constexpr int32_t kMagic = 40;

// All right elements are the same, so tiles and whole tensors agree however they are cut.
Tensor Filled(int64_t rows, double value = 1) {
  return MakeTensor(ElementType::kFloat32, {rows, kWidth}, std::vector<double>(rows * kWidth, value));
}

SimulatedOperand Tile(int32_t magic, int64_t raw_rows, int64_t first_row = 0, int64_t rows = 1) {
  return {magic, {raw_rows, kWidth}, {first_row, 0}, Filled(rows), Filled(rows)};
}

SimulatedOperand Wrong(SimulatedOperand tile) {
  tile.device = Filled(tile.golden->view.shape[0], 3);
  return tile;
}

SimulatedOperand Undumped(SimulatedOperand tile) {
  tile.device.reset();
  tile.has_golden_file = false;  // n files of n rows would take quadratic room
  return tile;
}

class AwkwardRun {
 public:
  AwkwardRun(const std::string& folder, int32_t tasks) : writer_(folder, {.task_graph = true}), n_(tasks) {}

  void Passing() {
    for (int32_t i = 0; i < n_; ++i) writer_.AddTask(Iteration(i), {}, {Tile(kMagic, n_, i)});
  }

  void OneCause() {
    for (int32_t i = 0; i < n_; ++i) writer_.AddTask(Iteration(i), {}, {Wrong(Tile(kMagic, n_, i))});
  }

  void ACauseForEachTask() {
    for (int32_t i = 0; i < n_; ++i) {
      SimulatedTask task = Iteration(i);
      task.func_hash += i;
      writer_.AddTask(task, {}, {Wrong(Tile(kMagic, n_, i))});
    }
  }

  void LoopIsRenamed() {
    for (int32_t i = 0; i < n_; ++i) ReadUnderOtherLoops(Tile(kMagic, 1), {{"step", i}}, {{"turn", i}});
  }

  void IterationsAreUnknown() {
    for (int32_t i = 0; i < n_; ++i) ReadUnderOtherLoops(Tile(kMagic, 1), {{"step", i}}, {{"step", -1 - i}});
    writer_.AddTask(Iteration(0, 1), {}, {Tile(kMagic + 1, 1)});  // a run of which nothing is compared is an error
  }

  void IndexHasALoopLess() {
    for (int32_t i = 0; i < n_; ++i) ReadUnderOtherLoops(Tile(kMagic, 1), {{"head", 0}, {"step", i}}, {{"head", 0}});
  }

  void DeviceHasALoopLess() {
    for (int32_t i = 0; i < n_; ++i)
      ReadUnderOtherLoops(Tile(kMagic, n_, i), {{"head", 0}}, {{"head", 0}, {"step", i}});
  }

  void UnevenTiles() {
    const int64_t rows = int64_t{2} * n_;
    for (int32_t i = 0; i < n_; ++i) writer_.AddTask(Iteration(i), {}, {Tile(kMagic, rows, i)});
    writer_.AddTask(Iteration(n_), {}, {Tile(kMagic, rows, n_, n_)});
    writer_.AddWholeTensor(kMagic, "result", Filled(rows), {{"step", n_}});
  }

  void OverlappingTiles() {
    for (int32_t i = 0; i < n_; ++i) writer_.AddTask(Iteration(i), {}, {Wrong(Tile(kMagic, n_ + 2, i, 3))});
    writer_.AddWholeTensor(kMagic, "result", Filled(n_ + 2), {{"step", n_ - 1}});
  }

  void ATensorForEachIteration() {
    for (int32_t i = 0; i < n_ / 2; ++i) {
      for (const int64_t row : {0, 1}) {
        SimulatedOperand tile = Tile(kMagic, 2, row);
        tile.address = uint64_t{4096} * (i + 1);
        writer_.AddTask(Iteration(i, row), {}, {tile});
      }
      writer_.AddWholeTensor(kMagic, "scratch", Filled(2), {{"step", i}});
    }
  }

  void TensorsShareAnAddress() {
    for (int32_t i = 0; i < n_; ++i) {
      SimulatedOperands operands = {Wrong(Tile(kMagic + i, 1)), Wrong(Tile(kMagic + i + 1, 1))};
      operands[0].address = operands[1].address = 4096;
      writer_.AddTask(Iteration(i), {operands[0]}, {operands[1]});
    }
  }

  void AllAddToOneTile() {
    for (int32_t i = 0; i < n_; ++i) {
      SimulatedOperand addend = Tile(kMagic, 2, i % 2);
      addend.atomic = true;
      addend.device = Filled(1, i);
      writer_.AddTask(Iteration(i), {}, {addend});
    }
    writer_.AddWholeTensor(kMagic, "sum", Filled(2, -1), {{"step", n_ - 1}});
  }

  void EachInheritsFromTheLast() {
    for (int32_t i = 0; i < n_; ++i) {
      SimulatedTask task = Iteration(0, i);
      task.line = 1 + i;
      if (i > 0) task.waits_for = {task.id - 1};
      const SimulatedOperand input = Tile(kMagic, n_ + 1, i);
      writer_.AddTask(task, {i > 0 ? Wrong(input) : input}, {Wrong(Tile(kMagic, n_ + 1, i + 1))});
    }
  }

  void AllReadOneWrongTile() {
    writer_.AddTask(Iteration(0), {}, {Wrong(Tile(kMagic, 1))});
    for (int32_t i = 0; i < n_; ++i)
      writer_.AddTask(Iteration(i, 1), {Wrong(Tile(kMagic, 1))}, {Wrong(Tile(kMagic + 1, n_, i))});
  }

  void OneReadsAllWrongTiles() {
    ACauseForEachTask();
    writer_.AddTask(Iteration(0, 1), {Wrong(Tile(kMagic, n_, 0, n_))}, {Wrong(Tile(kMagic + 1, 1))});
  }

  void AllReadAnUndumpedTensor() {
    Passing();
    const SimulatedOperand undumped = Undumped(Tile(kMagic, n_, 0, n_));
    for (int32_t i = 0; i < n_; ++i) writer_.AddTask(Iteration(i, 1), {undumped}, {Wrong(Tile(kMagic + 1, n_, i))});
  }

  void AnUndumpedCacheGrows() {
    const SimulatedOperand cache = Undumped(Tile(kMagic, n_, 0, n_));
    for (int32_t i = 0; i < n_; ++i) {
      writer_.AddTask(Iteration(i), {}, {Wrong(Tile(kMagic, n_, i))});
      writer_.AddTask(Iteration(i, 1), {cache}, {Wrong(Tile(kMagic + 1, n_, i))});
    }
  }

  void UndumpedWindowsSlide() {
    constexpr int64_t kHeads = 5;
    const int64_t steps = n_ / kHeads;
    SimulatedOperand window = Undumped(Tile(kMagic, steps, 0, steps));
    SimulatedOperand row = Wrong(Tile(kMagic, steps));
    window.raw_shape[1] = row.raw_shape[1] = kHeads * kWidth;
    for (int32_t i = 0; i < n_; ++i) {
      row.offset = {i / kHeads, i % kHeads * kWidth};
      window.offset = {std::max<int64_t>(row.offset[0] - steps / 2, 0), row.offset[1]};
      window.golden->view.shape[0] = row.offset[0] + 1 - window.offset[0];
      writer_.AddTask(Iteration(i), {}, {row});
      writer_.AddTask(Iteration(i, 1), {window}, {Wrong(Tile(kMagic + 1, n_, i))});
    }
  }

  void UndumpedReadsGrow() {
    Passing();
    SimulatedOperand prefix = Undumped(Tile(kMagic, n_, 0, n_));
    for (int32_t i = 0; i < n_; ++i) {
      prefix.golden->view.shape[0] = i + 1;
      writer_.AddTask(Iteration(i, 1), {prefix}, {Wrong(Tile(kMagic + 1, n_, i))});
    }
  }

  void WritersAreUndumped() {
    for (int32_t i = 0; i < n_; ++i) {
      writer_.AddTask(Iteration(i), {}, {Undumped(Tile(kMagic, n_, i))});
      writer_.AddTask(Iteration(i, 1), {Wrong(Tile(kMagic, n_, i))}, {});
    }
  }

  void EachLoopHasItsOwnName() {
    for (int32_t i = 0; i < n_; ++i) {
      const Loops loops = {{fmt::format("loop{}", i), 0}};
      ReadUnderOtherLoops(Tile(kMagic, n_, i), loops, loops);
    }
  }

  void TilesInColumns() {
    for (int32_t i = 0; i < n_; ++i) {
      SimulatedOperand tile = Wrong(Tile(kMagic, 1));
      tile.raw_shape[1] = n_ * kWidth;
      tile.offset[1] = i * kWidth;
      writer_.AddTask(Iteration(i), {}, {tile});
      writer_.AddTask(Iteration(i, 1), {tile}, {});
    }
  }

  void Finish() { writer_.Finish(); }

 private:
  SimulatedTask Iteration(int32_t step, int64_t call = 0) {
    return {.callop = static_cast<uint32_t>(10000 + call), .id = next_task_++, .loops = {{"step", step}}};
  }

  void ReadUnderOtherLoops(const SimulatedOperand& tile, Loops on_device, Loops in_index) {
    SimulatedOperands dumped = {tile};
    SimulatedOperands indexed = {tile};
    dumped[0].golden.reset();
    indexed[0].device.reset();
    writer_.AddTask({.id = next_task_++, .loops = std::move(on_device)}, dumped, {});
    writer_.AddTask({.id = next_task_++, .loops = std::move(in_index)}, indexed, {});
  }

  RunWriter writer_;
  int32_t n_;
  uint32_t next_task_ = 0;
};

std::map<std::string, void (AwkwardRun::*)()> AwkwardShapes() {
  return {{"passing", &AwkwardRun::Passing},
          {"one cause", &AwkwardRun::OneCause},
          {"a cause for each task", &AwkwardRun::ACauseForEachTask},
          {"a loop is renamed", &AwkwardRun::LoopIsRenamed},
          {"the iterations are unknown", &AwkwardRun::IterationsAreUnknown},
          {"the index has a loop less", &AwkwardRun::IndexHasALoopLess},
          {"the device has a loop less", &AwkwardRun::DeviceHasALoopLess},
          {"uneven tiles", &AwkwardRun::UnevenTiles},
          {"overlapping tiles", &AwkwardRun::OverlappingTiles},
          {"a tensor for each iteration", &AwkwardRun::ATensorForEachIteration},
          {"tensors share an address", &AwkwardRun::TensorsShareAnAddress},
          {"all add to one tile", &AwkwardRun::AllAddToOneTile},
          {"each inherits from the last", &AwkwardRun::EachInheritsFromTheLast},
          {"all read one wrong tile", &AwkwardRun::AllReadOneWrongTile},
          {"one reads all wrong tiles", &AwkwardRun::OneReadsAllWrongTiles},
          {"an undumped cache grows", &AwkwardRun::AnUndumpedCacheGrows},
          {"undumped windows slide", &AwkwardRun::UndumpedWindowsSlide},
          {"undumped reads grow", &AwkwardRun::UndumpedReadsGrow},
          {"the writers are undumped", &AwkwardRun::WritersAreUndumped},
          {"each loop has its own name", &AwkwardRun::EachLoopHasItsOwnName},
          {"tiles in columns", &AwkwardRun::TilesInColumns},
          {"all read an undumped tensor", &AwkwardRun::AllReadAnUndumpedTensor}};
}

}  // namespace
}  // namespace dumpdiff

int main(int argc, char** argv) try {
  const auto shapes = dumpdiff::AwkwardShapes();
  if (argc == 1) {
    for (const auto& [name, write] : shapes) fmt::print("{}\n", name);
    return 0;
  }
  if (argc != 4 || !shapes.contains(argv[1]))
    throw std::invalid_argument("usage: bench_awkward_runs [SHAPE TASKS FOLDER]");
  dumpdiff::AwkwardRun run(argv[3], std::stoi(argv[2]));
  std::invoke(shapes.at(argv[1]), run);
  run.Finish();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
