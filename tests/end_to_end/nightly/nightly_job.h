// The job of docs/nightly.md, on small runs that a test writes night by night.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "formats/io/output_file.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {

using Cells = std::set<std::string>;
using Fault = std::function<double(double)>;

inline double Negated(double value) { return -value; }

inline Cells CellsOf(const Invocation& job, const std::string& column, const std::string& where,
                     const std::string& glob) {
  Cells cells;
  for (const CsvRow& row : job.Results().Where(where, glob)) cells.insert(row.at(column));
  return cells;
}

class NightlyJob : public ::testing::Test {
 protected:
  // Four steps, each of a kernel that writes a tile and one that copies it. The `fault` is in the second step's first.
  // Runs of different models have the same kernels and keys, but goldens of other sizes.
  void WriteRun(const std::string& folder, int night, const Fault& fault = {}, int64_t model = 0,
                int device = 0) const {
    RunWriter writer(dir_ / folder, {.night = night, .device = device});
    const Shape shape = {16 + model, 16};
    for (int32_t step = 0; step < 4; ++step) {
      const Values golden = NormalValues(ElementCount(shape), 10 * model + step);
      const Values tested = fault && step == 1 ? Mapped(golden, fault) : golden;
      const auto tile = [&](int32_t magic) {
        return SimulatedOperand{magic,
                                {4 * shape[0], 16},
                                {step * shape[0], 0},
                                MakeTensor(ElementType::kFloat32, shape, tested),
                                MakeTensor(ElementType::kFloat32, shape, golden)};
      };
      writer.AddTask({.callop = 1, .id = 1, .seq = step, .func_hash = 1, .loops = {{"i", step}}}, {}, {tile(1)});
      writer.AddTask({.callop = 2, .id = 2, .seq = step, .func_hash = 2, .loops = {{"i", step}}}, {tile(1)}, {tile(2)});
    }
    writer.Finish();
    Date(folder, night);
  }

  void WriteCase(const std::string& folder, int night, double error = 0,
                 const Cells& sides = {"cpu", "gpu", "npu"}) const {
    for (const std::string& side : sides) {
      dir_.Write(fmt::format("{}/{}_out.txt", folder, side),
                 fmt::format("# shape: 1x1x1x2\n1\n{}\n", side == "npu" ? 2 + error : 2));
    }
    Date(folder, night);
  }

  // Night 0 is 2026-01-01.
  void Date(const std::string& folder, int night) const {
    Shell(dir_, fmt::format("find '{}' -exec touch -h -d @{} {{}} +", folder, 1767229200 + 86400 * night));
  }

  void StopEarly(const std::string& folder, size_t dumps_kept) const {
    const std::vector<std::string> dumps = FindFiles(dir_ / folder, "*.tdump");
    for (const std::string& dump : std::span(dumps).subspan(dumps_kept)) std::filesystem::remove(dump);
  }

  Invocation Nightly(int night, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"sweep", fmt::format("night{}", night), "--out", "results", "--baseline", "results",
                                 "--fail-on", "new"});
    return Dumpdiff(dir_, flags);
  }

  std::vector<std::string> Waiving(const std::string& keys) const {
    dir_.Write("rules.toml", fmt::format("[[waiver]]\n{}\nreason = 'known'\nexpires = 2999-01-01\n", keys));
    return {"--rules", "rules.toml"};
  }

  Invocation Run(std::vector<std::string> words, const std::vector<std::string>& more = {}) const {
    words.insert(words.end(), more.begin(), more.end());
    return Dumpdiff(dir_, words);
  }

  std::string News() const { return ReadWholeFile(dir_ / "results/summary.md"); }

  TempDir dir_;
};

}  // namespace dumpdiff::testing
