#include "pipeline/tools/demo/demo_run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <random>

#include "compare/simd/vector_kernel.h"
#include "formats/text/strings.h"

namespace dumpdiff {
namespace {

using Values = std::vector<double>;

constexpr int32_t kDemoCores = 12;
constexpr std::string_view kDemoSource = R"(# What the kernels of this simulated run compute.
def layer(x, gain, weight):
    scaled = x * gain
    product = scaled @ weight
    active = gelu(product)
    return active + x
)";
constexpr int64_t kLineOfFirstStage = 3;
enum DemoStageNumber : size_t { kScaleStage, kMatmulStage, kGeluStage, kAddStage, kStagesInALayer };
constexpr std::array<DemoSize, 5> kDemoSizes = {{
    {"small", 8, 32, 32, 120, 1},  // the last tile of each row overhangs
    {"tiny", 4, 16, 16, 56, 1},
    {"small-tiles", 80, 16, 64, 256, 4},
    {"nightly", 40, 128, 128, 512, 8},
    {"large-tiles", 16, 512, 512, 1024, 2},
}};

// A raw tensor in the device's memory and in the interpreter's.
struct DemoTensor {
  int32_t magic;
  std::string symbol;
  ElementType type;
  Shape shape;
  std::vector<std::byte> device;
  std::vector<std::byte> golden;

  Tensor On(bool on_device) const { return {TensorView::Dense((on_device ? device : golden).data(), type, shape)}; }
};

enum class DemoPart { kTile, kWholeRows, kWholeColumns };

struct DemoStage {
  std::string name;
  std::string opcode;
  std::vector<std::pair<DemoTensor*, DemoPart>> inputs;
  DemoTensor* output;
  // Row-major inputs to an output that is `columns` wide.
  Values (*kernel)(const std::vector<Values>& inputs, size_t columns, bool on_device);
};

Values ScaleKernel(const std::vector<Values>& inputs, size_t columns, bool /*on_device*/) {
  Values result = inputs[0];
  for (size_t i = 0; i < result.size(); ++i) result[i] *= inputs[1][i % columns];
  return result;
}

template <typename Sum>
Values MultiplyMatrices(const Values& left, const Values& right, size_t columns) {
  const size_t depth = right.size() / columns;
  const std::vector<Sum> weights(right.begin(), right.end());
  Values result(left.size() / depth * columns);
  tbb::parallel_for(size_t{0}, left.size() / depth, [&](size_t row) {
    std::vector<Sum> sums(columns);
    for (size_t k = 0; k < depth; ++k) {
      const auto factor = static_cast<Sum>(left[row * depth + k]);
      for (size_t column = 0; column < columns; ++column) sums[column] += factor * weights[k * columns + column];
    }
    std::copy(sums.begin(), sums.end(), &result[row * columns]);
  });
  return result;
}

Values MatmulKernel(const std::vector<Values>& inputs, size_t columns, bool on_device) {
  return (on_device ? MultiplyMatrices<float> : MultiplyMatrices<double>)(inputs[0], inputs[1], columns);
}

// The device's exponential is a little off, as fast approximations are.
Values GeluKernel(const std::vector<Values>& inputs, size_t /*columns*/, bool on_device) {
  Values result = inputs[0];
  for (double& x : result) x /= 1 + std::exp(-1.702 * x) * (on_device ? 0.9993 : 1);
  return result;
}

Values AddKernel(const std::vector<Values>& inputs, size_t /*columns*/, bool /*on_device*/) {
  Values result = inputs[0];
  for (size_t i = 0; i < result.size(); ++i) result[i] += inputs[1][i];
  return result;
}

Values ValuesOf(const TensorView& view) {
  Values values(view.Count());
  DecodeVector(view.type, DenseCopy(view).data(), values.size(), values.data());
  return values;
}

// The device copies the declared shape at the raw tensor's strides, so an edge tile runs into the next row.
Tensor DumpedTile(const DemoTensor& tensor, const Box& box) {
  const size_t bytes = BytesOf(tensor.type);
  std::vector<std::byte> tile(ElementCount(box.extent) * bytes);
  for (int64_t row = 0; row < box.extent[0]; ++row) {
    const size_t from = ((box.offset[0] + row) * tensor.shape[1] + box.offset[1]) * bytes;
    std::copy_n(&tensor.device[from], std::min(box.extent[1] * bytes, tensor.device.size() - from),
                &tile[row * box.extent[1] * bytes]);
  }
  return Tensor::Owning(std::move(tile), tensor.type, box.extent);
}

class DemoNetwork {
 public:
  explicit DemoNetwork(const DemoOptions& options) : options_(options), size_(options.size) {
    for (int64_t layer = 0; layer < size_.layers; ++layer) AddLayer(std::to_string(layer));
    for (const PlantedFault& fault : options.faults) {
      const auto is_meant = [&](const DemoStage& stage) { return MatchesGlob(fault.stage, stage.name); };
      if (std::none_of(stages_.begin(), stages_.end(), is_meant)) {
        Refuse("there is no stage '{}'; try scale0, matmul0, gelu0 or add0", fault.stage);
      }
      if (fault.kind == kReadEarlyFault && fault.stage.starts_with("scale")) {
        Refuse("{} reads only what no task writes; try gelu0", fault.stage);
      }
    }
  }

  int64_t Run(RunWriter& writer) {
    int64_t dumps = 0;
    for (int64_t step = 0; step < size_.steps; ++step) {
      for (size_t stage = 0; stage < stages_.size(); ++stage) {
        for (int64_t tile = 0; tile < Tiles(); ++tile) dumps += RunTask(writer, step, stage, tile);
      }
      if (options_.reuse_buffers && step + 1 < size_.steps) AddWholeTensors(writer, step, size_.rows);
    }
    AddWholeTensors(writer, size_.steps - 1, INT64_MAX);
    return dumps;
  }

 private:
  int64_t Tiles() const { return (size_.columns + size_.tile - 1) / size_.tile; }

  // Bell-shaped values from the engine's own output, which unlike the standard distributions is the same everywhere.
  DemoTensor* AddTensor(std::string symbol, ElementType type, int64_t rows, double mean = 0, double spread = 0) {
    const Shape shape = {rows, size_.columns};
    Values values(ElementCount(shape), mean);
    for (size_t i = 0; i < values.size() && spread > 0; ++i) {
      const uint64_t bits = random_();
      const uint64_t sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
      values[i] += spread * std::sqrt(3.0) * (static_cast<double>(sum) / 0xFFFF - 2);
    }
    const std::vector<std::byte> elements = DenseCopy(MakeTensor(type, shape, values).view);
    return &tensors_.emplace_back(
        DemoTensor{static_cast<int32_t>(40 + tensors_.size()), std::move(symbol), type, shape, elements, elements});
  }

  void AddLayer(const std::string& layer) {
    using enum DemoPart;
    const int64_t height = size_.steps * size_.rows;
    const int64_t scratch = options_.reuse_buffers ? size_.rows : height;
    DemoTensor* x = AddTensor("x" + layer, ElementType::kFloat16, height, 0, 1);
    DemoTensor* gain = AddTensor("gain" + layer, ElementType::kFloat32, 1, 0.9, 0.1);
    DemoTensor* weight =
        AddTensor("weight" + layer, ElementType::kBFloat16, size_.columns, 0, 1 / std::sqrt(size_.columns));
    DemoTensor* scaled = AddTensor("scaled" + layer, ElementType::kBFloat16, scratch);
    DemoTensor* product = AddTensor("product" + layer, ElementType::kFloat32, scratch);
    DemoTensor* active = AddTensor("active" + layer, ElementType::kFloat16, scratch);
    DemoTensor* out = AddTensor("out" + layer, ElementType::kFloat16, height);
    stages_.push_back({"scale" + layer, "MUL", {{x, kTile}, {gain, kWholeColumns}}, scaled, ScaleKernel});
    stages_.push_back(
        {"matmul" + layer, "A_MUL_B", {{scaled, kWholeRows}, {weight, kWholeColumns}}, product, MatmulKernel});
    stages_.push_back({"gelu" + layer, "GELU", {{product, kTile}}, active, GeluKernel});
    stages_.push_back({"add" + layer, "ADD", {{active, kTile}, {x, kTile}}, out, AddKernel});
  }

  Box DeclaredBox(const DemoTensor& tensor, DemoPart part, int64_t step, int64_t tile) const {
    if (part == DemoPart::kWholeColumns) return {{0, tile * size_.tile}, {tensor.shape[0], size_.tile}};
    const int64_t row = step * size_.rows % tensor.shape[0];
    if (part == DemoPart::kWholeRows) return {{row, 0}, {size_.rows, size_.columns}};
    return {{row, tile * size_.tile}, {size_.rows, size_.tile}};
  }

  static SimulatedOperand OperandAt(const DemoTensor& tensor, const Box& declared) {
    const Box valid = Intersection(declared, Box::Whole(tensor.shape));
    return {tensor.magic, tensor.shape, declared.offset, DumpedTile(tensor, declared), tensor.On(false).Slice(valid)};
  }

  void AddWholeTensors(RunWriter& writer, int64_t step, int64_t most_rows) const {
    for (const DemoStage& stage : stages_) {
      if (stage.output->shape[0] > most_rows) continue;
      writer.AddWholeTensor(stage.output->magic, stage.output->symbol, stage.output->On(false),
                            {{"loop_idx_step", static_cast<int32_t>(step)}});
    }
  }

  static bool Hits(const PlantedFault& fault, const DemoStage& stage, int64_t step, int64_t tile) {
    const auto among = [](const std::vector<int64_t>& list, int64_t value) {
      return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
    };
    return MatchesGlob(fault.stage, stage.name) && among(fault.steps, step) && among(fault.tiles, tile);
  }

  // Whether the task runs before the same tile of the stage before it.
  bool ReadsEarly(int64_t step, size_t number, int64_t tile) const {
    return number % kStagesInALayer != kScaleStage &&
           std::ranges::any_of(options_.faults, [&](const PlantedFault& fault) {
             return fault.kind == kReadEarlyFault && Hits(fault, stages_[number], step, tile);
           });
  }

  SimulatedOperands InputsOf(int64_t step, size_t number, int64_t tile) const {
    SimulatedOperands inputs;
    for (const auto& [tensor, part] : stages_[number].inputs) {
      inputs.push_back(OperandAt(*tensor, DeclaredBox(*tensor, part, step, tile)));
    }
    if (ReadsEarly(step, number, tile)) {
      auto [unwritten, part] = std::pair(*stages_[number].inputs[0].first, stages_[number].inputs[0].second);
      const Box box = Intersection(DeclaredBox(unwritten, DemoPart::kTile, step, tile), Box::Whole(unwritten.shape));
      Paste(MakeTensor(unwritten.type, box.extent, Values(ElementCount(box.extent), 48.5)).view, box.offset,
            unwritten.shape, unwritten.device.data());
      inputs[0].device = DumpedTile(unwritten, DeclaredBox(unwritten, part, step, tile));
    }
    return inputs;
  }

  SimulatedOperand OutputOf(int64_t step, size_t number, int64_t tile) const {
    const DemoTensor& output = *stages_[number].output;
    return OperandAt(output, DeclaredBox(output, DemoPart::kTile, step, tile));
  }

  void Compute(const DemoStage& stage, const SimulatedOperands& inputs, int64_t step, int64_t tile,
               bool on_device) const {
    DemoTensor& output = *stage.output;
    const Box box = Intersection(DeclaredBox(output, DemoPart::kTile, step, tile), Box::Whole(output.shape));
    std::vector<Values> values;
    values.reserve(inputs.size());
    for (const SimulatedOperand& input : inputs) {
      values.push_back(
          ValuesOf((on_device ? input.device : input.golden)->Slice(Box::Whole(input.golden->view.shape)).view));
    }
    Values result = stage.kernel(values, box.extent[1], on_device);
    for (const PlantedFault& fault : options_.faults) {
      if (on_device && Hits(fault, stage, step, tile)) ApplyFault(fault.kind, box.extent[1], result);
    }
    Paste(MakeTensor(output.type, box.extent, result).view, box.offset, output.shape,
          (on_device ? output.device : output.golden).data());
  }

  SimulatedTask ScheduleTask(int64_t step, size_t number, int64_t tile) {
    const DemoStage& stage = stages_[number];
    const size_t place = number % kStagesInALayer;
    const auto operation = static_cast<uint32_t>(number * Tiles() + tile);
    SimulatedTask task{.callop = 10000 + operation,
                       .id = operation,
                       .seq = step,
                       .core = static_cast<int32_t>((step * 5 + operation + options_.run.night) % kDemoCores),
                       .func_hash = StableHash(stage.name),
                       .opcode = stage.opcode,
                       .loops = {{"loop_idx_step", static_cast<int32_t>(step)}},
                       .nanoseconds = (place == kMatmulStage ? 24000 : 9000) + random_() % 400,
                       .line = kLineOfFirstStage + static_cast<int64_t>(place)};
    for (int64_t made = 0; made < Tiles() && place != kScaleStage; ++made) {
      if (made == tile ? !ReadsEarly(step, number, tile) : place == kMatmulStage) {
        task.waits_for.push_back((number - 1) * Tiles() + made);
      }
    }
    // The outputs are dumped so late that every task of the next stage has started.
    if (options_.quirks || ReadsEarly(step, number + 1, tile)) task.output_delay = 50000 * Tiles();
    return task;
  }

  int64_t RunTask(RunWriter& writer, int64_t step, size_t number, int64_t tile) {
    SimulatedOperands inputs = InputsOf(step, number, tile);
    for (const bool on_device : {false, true}) Compute(stages_[number], inputs, step, tile, on_device);
    SimulatedOperands outputs = {OutputOf(step, number, tile)};
    SimulatedTask task = ScheduleTask(step, number, tile);
    const size_t place = number % kStagesInALayer;
    if (options_.quirks && place == kGeluStage) inputs[0].reshaping = outputs[0].reshaping = true;
    if (const int64_t other = tile ^ 1; options_.quirks && place == kAddStage && other < Tiles()) {
      task.first_half = task.callop - tile % 2;
      outputs.emplace_back(OutputOf(step, number, other)).untouched = true;
    }
    return std::ssize(writer.AddTask(task, inputs, outputs));
  }

  const DemoOptions& options_;
  DemoSize size_;
  std::mt19937_64 random_{20260601};
  std::deque<DemoTensor> tensors_;
  std::vector<DemoStage> stages_;
};

}  // namespace

std::span<const DemoSize> DemoSizes() { return kDemoSizes; }

Result<PlantedFault> ParsePlantedFault(std::string_view text) {
  std::string_view rest = text;
  PlantedFault fault{std::string(TakeUntil(':', rest)), std::string(TakeUntil(':', rest))};
  const std::optional<Shape> steps = ParseList(fmt::format("[{}]", TakeUntil(':', rest)));
  const std::optional<Shape> tiles = ParseList(fmt::format("[{}]", rest));
  std::vector<std::string> kinds = FaultKinds();
  kinds.emplace_back(kReadEarlyFault);
  if (std::find(kinds.begin(), kinds.end(), fault.kind) == kinds.end() || fault.stage.empty() || !steps || !tiles) {
    return Fail("'{}' is not KIND:STAGE[:STEPS[:TILES]] with a kind out of {}", text, fmt::join(kinds, ", "));
  }
  fault.steps.assign(steps->begin(), steps->end());
  fault.tiles.assign(tiles->begin(), tiles->end());
  return fault;
}

int64_t WriteDemoRun(const std::string& folder, const DemoOptions& options) {
  DemoNetwork network(options);
  RunOptions run = options.run;
  run.task_graph = true;
  RunWriter writer(folder, run);
  WriteFile(JoinPath(folder, kSimulatedSourceFile), kDemoSource);
  const int64_t dumps = network.Run(writer);
  writer.Finish();
  return dumps;
}

}  // namespace dumpdiff
