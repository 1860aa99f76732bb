#include <gmock/gmock.h>

#include <filesystem>

#include "formats/core/nz_layout.h"
#include "pipeline/tools/demo/demo_run.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

TEST(Matching, EveryGenerationGivesTheSameVerdictsAndHasExecutionTimes) {
  std::vector<std::string> expected;
  for (const int variant : {0, 1, 2, 3, 4}) {
    const TempDir dir;
    WriteDemoRun(dir / "run", {.run = {.generation = std::max(variant, 1), .loop_info = variant > 0},
                               .faults = {{"scaled", "matmul0", {1}, {1}}},
                               .reuse_buffers = true});
    std::vector<std::string> verdicts;
    for (const CsvRow& row : Dumpdiff(dir, {"verify", "run"}).Results().Where("kind", "tile")) {
      verdicts.push_back(row.at("name") + row.at("verdict") + row.at("role"));
      EXPECT_NE(row.at("verdict"), "SKIP");
      EXPECT_LT(std::stoll(row.at("exec_start")), std::stoll(row.at("exec_end")));
    }
    if (variant == 0) expected = verdicts;
    EXPECT_EQ(verdicts, expected);
  }
  EXPECT_EQ(expected.size(), 352);
}

TEST(Matching, RowsAreTheSameBytesAtAnyThreadCountAndWithMapping) {
  const TempDir dir;
  ASSERT_EQ(Dumpdiff(dir, {"demo", "run"}).status, 0);
  const auto files = [&](const char* threads, const char* io) {
    const std::string out = Dumpdiff(dir, {"verify", "run", "--threads", threads, "--io", io}).out_folder;
    return ReadWholeFile(out + "/results.csv.zst") + ReadWholeFile(out + "/mismatches.csv.zst") +
           ReadWholeFile(out + "/report.html");
  };
  const std::string serial = files("1", "auto");
  EXPECT_TRUE(files("2", "mmap") == serial);
  EXPECT_TRUE(files("16", "auto") == serial);
}

TEST(Matching, TasksThatNothingTellsApartAreSkippedIfCountsDisagree) {
  TestRun run({.generation = 1});
  std::vector<std::string> names;
  for (uint64_t step = 0; step < 3; ++step) names.push_back(run.Task(7, {Tile(1, TileValues(step))}, {}).front());
  EXPECT_EQ(run.Verify().Count("pass"), 3);
  std::filesystem::remove(run.PathOf(names[1]));
  const Invocation verify = run.Verify();
  EXPECT_EQ(verify.status, 2);
  EXPECT_THAT(verify.Results().Only("name", names[2]).at("reason"), StartsWith("ambiguous: 2 tasks and 3 goldens"));
}

TEST(Matching, InputsAndOutputsAreNeverConfusedWhateverTheirMagics) {
  TestRun run({.generation = 1});
  for (int32_t magic = 1; magic < 8; ++magic)
    run.Task(magic, {Tile(8, TileValues(1))}, {Tile(8 + magic, TileValues(2))});
  EXPECT_EQ(run.Verify().Count("pass"), 14);
}

TEST(Matching, AGoldenMayBeOfAWiderType) {
  TestRun run;
  SimulatedOperand operand = Tile(1, TileValues(1));
  operand.golden = MakeTensor(ElementType::kFloat32, {16, 16}, TileValues(1));
  run.Task(7, {operand}, {operand});
  EXPECT_EQ(run.Verify().Count("pass"), 2);
}

TEST(Matching, NzIsUndoneForAWholeTensorAndAPartIsSkipped) {
  const Values values = NormalValues(512, 1);
  Values stored(values.size());
  const NzLayout layout({16, 32}, 2);
  for (int64_t i = 0; i < 512; ++i) stored[layout.StoredIndex(i)] = values[i];
  SimulatedOperand whole{1,
                         {16, 32},
                         {0, 0},
                         MakeTensor(ElementType::kFloat16, {16, 32}, stored),
                         MakeTensor(ElementType::kFloat16, {16, 32}, values)};
  SimulatedOperand part = Tile(2, TileValues(1), {}, 16, 32);
  whole.nz = part.nz = true;
  TestRun run;
  const std::vector<std::string> names = run.Task(7, {whole, part}, {});
  const CsvTable rows = run.Verify().Results();
  EXPECT_EQ(rows.Only("name", names[0]).at("max_abs"), "0.0");
  EXPECT_THAT(rows.Only("name", names[1]).at("reason"), StartsWith("partial NZ dump"));
}

TEST(Merging, LaterTilesWinAndAHoleIsUncoveredNotZero) {
  TestRun run;
  run.Task(7, {}, {Tile(1, TileValues(9), {}, 0, 48)});
  run.Task(8, {}, {Tile(1, TileValues(1), {}, 0, 48)});
  run.Task(9, {}, {Tile(1, TileValues(2), {}, 16, 48)});
  SimulatedOperand too_large = Tile(1, TileValues(3), {}, 32, 48);
  too_large.device.reset();
  run.Task(10, {}, {too_large});
  run.Whole(1, {TileValues(1), TileValues(2), TileValues(3)});
  const Invocation verify = run.Verify();
  const CsvRow merged = verify.Results().Only("name", "raw_1");
  EXPECT_EQ(std::tuple(merged.at("verdict"), merged.at("total"), merged.at("uncovered")),
            std::tuple("PASS", "512", "256"));
  EXPECT_EQ(std::pair(verify.status, verify.Count("missing")), std::pair(0, int64_t{1}));
  EXPECT_EQ(run.Verify({"--strict"}).status, 1);
  EXPECT_EQ(run.Verify({"--min-coverage", "0.9"}).status, 2);
}

TEST(Merging, AnAtomicTileIsSkippedAndItsSumJudged) {
  for (const double factor : {2, 3}) {
    TestRun run;
    SimulatedOperand first = Tile(1, TileValues(1));
    SimulatedOperand second = Tile(1, TileValues(1), Times(factor, TileValues(1)));
    first.atomic = second.atomic = true;
    run.Task(7, {}, {first});
    run.Task(8, {}, {second});
    const std::string read = run.Task(9, {Tile(1, Times(2, TileValues(1)), Times(factor, TileValues(1)))}, {}).front();
    run.Whole(1, {Times(2, TileValues(1))});
    const CsvTable rows = run.Verify().Results();
    EXPECT_EQ(rows.Where("reason", "atomic output*").size(), 2);
    EXPECT_EQ(rows.Only("name", "raw_1").at("role"), factor == 2 ? "" : "origin");
    EXPECT_EQ(rows.Only("name", read).at("role"), factor == 2 ? "" : "inherited");
  }
}

TEST(Layout, WithoutGoldensTheDumpsAreListedWithTheirOwnStatistics) {
  TestRun run;
  run.Task(7, {Tile(1, Values(256, 1.5))}, {});
  std::filesystem::remove_all(run.dir / "run/verify");
  const Invocation verify = run.Verify();
  EXPECT_EQ(verify.status, 2);
  EXPECT_THAT(verify.err, HasSubstr("no goldens: looked for verify*"));
  EXPECT_EQ(verify.Results().Only("verdict", "SKIP").at("tested_mean"), "1.5");
}

TEST(Layout, DumpsLeftBesideTheRunCountAndPathsStandInForIt) {
  const TempDir dir;
  const std::string run = "output/output_20260603_142935_123456_30417_host";
  WriteDemo(dir, run);
  std::filesystem::rename(dir / (run + "/dump_tensor_30417"), dir / "output/dump_tensor_30417");
  EXPECT_EQ(Dumpdiff(dir, {"verify", run}).Count("pass"), 180);
  EXPECT_EQ(
      Dumpdiff(dir, {"verify", "--dump_tensor_path", "output/dump_tensor_30417", "--verify_path", run + "/verify"})
          .Count("pass"),
      180);
  EXPECT_EQ(Dumpdiff(dir, {"sweep", "output"}).Results().Where("run", "output_*").size(), 180);
}

}  // namespace
}  // namespace dumpdiff::testing
