// The stages around the kernel, on the files and rows of a simulated run.
#include <benchmark/benchmark.h>
#include <tbb/task_arena.h>

#include <filesystem>

#include "formats/io/zstd_frames.h"
#include "formats/pypto/profile.h"
#include "pipeline/engine/flow.h"
#include "pipeline/output/columns.h"
#include "pipeline/sources/pypto/verify_source.h"
#include "pipeline/tools/demo/demo_run.h"

namespace dumpdiff {
namespace {

class SampleRun : public RowSink {
 public:
  static const SampleRun& Get() {
    static const SampleRun kRun;
    return kRun;
  }

  ~SampleRun() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::string folder = std::filesystem::temp_directory_path() / fmt::format("dumpdiff-bench-{}", getpid());
  RunLayout layout;
  mutable Rows rows;  // a page of them

 private:
  SampleRun() {
    DemoOptions options;
    options.size.steps = 100;
    WriteDemoRun(folder, options);
    layout = LayoutIn(folder);
    StageClock clock;
    const Judge judge({}, clock);
    RunFlow(MakeVerifySource(layout), {judge, clock}, {{this}});
  }

  void Note(const Row& row, Digest& /*digest*/) const override {
    if (rows.size() < 256) rows.push_back(row);
  }
};

template <typename Work>
void Repeat(benchmark::State& state, size_t bytes, Work work) {
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(work());
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(bytes));
}

void DecodeHeader(benchmark::State& state) {
  const SampleRun& run = SampleRun::Get();
  const std::string& name = run.rows.front().name;
  const auto file = InputFile::Open(JoinPath(run.layout.dump_folders.front().path, name)).value();
  Repeat(state, DecodeDumpHeader(file->Content(), name).value().size,
         [&] { return DecodeDumpHeader(file->Content(), name); });
}

void ParseIndex(benchmark::State& state) {
  const std::string& verify = SampleRun::Get().layout.verify_folder;
  StageClock clock;
  std::vector<std::string> warnings;
  tbb::task_arena(1).execute([&] {
    Repeat(state, std::filesystem::file_size(JoinPath(verify, kIndexFileName)),
           [&] { return GoldenCatalog::Load(verify, clock, warnings); });
  });
}

void ParseProfile(benchmark::State& state) {
  const auto file = InputFile::Open(SampleRun::Get().layout.profile).value();
  Repeat(state, file->Content().size(), [&] { return Profile::Parse(file->Content()); });
}

void FormatRows(benchmark::State& state) {
  const Rows& rows = SampleRun::Get().rows;
  Repeat(state, ResultLines(".", rows).size(), [&] { return ResultLines(".", rows); });
  state.SetItemsProcessed(state.iterations() * std::ssize(rows));
}

void CompressRows(benchmark::State& state) {
  const std::string lines = ResultLines(".", SampleRun::Get().rows);
  Repeat(state, lines.size(), [&] { return CompressFrame(lines); });
}

// NOLINTBEGIN(readability-identifier-naming): the macro names its variables
BENCHMARK(DecodeHeader);
BENCHMARK(ParseIndex);
BENCHMARK(ParseProfile);
BENCHMARK(FormatRows);
BENCHMARK(CompressRows);
// NOLINTEND(readability-identifier-naming)

}  // namespace
}  // namespace dumpdiff
