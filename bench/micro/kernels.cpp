// The comparison kernel by SIMD target, type, size and data, beside its scalar twin and a plain read of both sides.
#include <benchmark/benchmark.h>

#include <numeric>
#include <random>

#include "compare/rules/rule.h"
#include "compare/scalar_kernel.h"
#include "compare/simd/vector_kernel.h"
#include "pipeline/tools/demo/run_writer.h"

namespace dumpdiff {
namespace {

enum class Data { kIdentical, kNoise, kFailing };

struct Operands {
  Tensor golden;
  Tensor tested;
};

// With noise, every other element is off by about one step of its type.
Operands MakeOperands(ElementType type, int64_t count, Data data) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal(0, IsFloat(type) ? 1 : 30);
  std::vector<double> values(count);
  for (double& value : values) value = normal(random);
  const Tensor golden = MakeTensor(type, {count}, values);
  for (double& value : values) {
    const double step = IsFloat(type) ? value * EpsilonOf(type) : 1;
    if (data == Data::kNoise) value += step * static_cast<double>(random() % 2);
    if (data == Data::kFailing) value = normal(random);
  }
  return {golden, MakeTensor(type, {count}, values)};
}

template <typename Work>
void RegisterKernel(const std::string& name, ElementType type, Data data, const std::string& target, Work work) {
  const auto run = [=](benchmark::State& state) {
    const Operands pair = MakeOperands(type, state.range(0), data);
    const ElementTest test = ResolveRule({}, type, type).test;
    ForceSimdTarget(target);
    for ([[maybe_unused]] auto iteration : state)
      benchmark::DoNotOptimize(work(pair.golden.view, pair.tested.view, test));
    state.SetItemsProcessed(state.iterations() * state.range(0));
    state.SetBytesProcessed(state.iterations() * state.range(0) * 2 * static_cast<int64_t>(BytesOf(type)));
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Arg(1 << 10)->Arg(1 << 14)->Arg(1 << 22);
}

uint64_t ReadBoth(const TensorView& golden, const TensorView& tested, const ElementTest& /*test*/) {
  uint64_t sum = 0;
  const size_t bytes = golden.Span().size();
  for (size_t at = 0; at < bytes; at += sizeof(sum))
    sum += LoadAt<uint64_t>(golden.data + at) ^ LoadAt<uint64_t>(tested.data + at);
  return sum;
}

void RegisterKernels() {
  using enum ElementType;
  for (const ElementType type : {kFloat32, kFloat16, kBFloat16, kFloat64, kFloat8E4M3, kInt8, kInt32, kInt64}) {
    RegisterKernel(fmt::format("read/{}", NameOf(type)), type, Data::kIdentical, "", ReadBoth);
    for (const auto& [data, words] :
         {std::pair(Data::kIdentical, "identical"), {Data::kNoise, "noise"}, {Data::kFailing, "failing"}}) {
      RegisterKernel(fmt::format("twin/{}/{}", NameOf(type), words), type, data, "", MeasureScalar);
      for (const std::string& target : SimdTargets()) {
        RegisterKernel(fmt::format("{}/{}/{}", target, NameOf(type), words), type, data, target,
                       [](const auto&... arguments) { return MeasureVector(arguments...); });
      }
    }
  }
}

}  // namespace
}  // namespace dumpdiff

int main(int argc, char** argv) {
  dumpdiff::RegisterKernels();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
