// What real PyPTO builds do, on simulated runs.
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

// Each parameter is a shell command that takes files away from the run.
class QuirkyDemo : public ::testing::TestWithParam<const char*> {
 protected:
  Invocation Verify(std::vector<std::string> flags) {
    flags.emplace_back("--quirks");
    WriteDemo(dir_, "run", flags);
    EXPECT_EQ(Shell(dir_, GetParam()).status, 0);
    return Dumpdiff(dir_, {"verify", "run"});
  }
  bool Has(const char* file) const { return std::filesystem::exists(dir_ / "run/" + file); }

  TempDir dir_;
};

INSTANTIATE_TEST_SUITE_P(Files, QuirkyDemo,
                         ::testing::Values("true", "rm run/program.json", "rm run/dyn_topo.txt",
                                           "rm run/program.json run/dyn_topo.txt"));

TEST_P(QuirkyDemo, ACleanRunSkipsOnlyUntouchedOperands) {
  const Invocation verify = Verify({});
  EXPECT_EQ(std::tuple(verify.status, verify.err, verify.Summary("/coverage")), std::tuple(0, "", "1.0"));
  EXPECT_EQ(verify.Summary("/skips"), R"({"untouched operand":16})");
}

TEST_P(QuirkyDemo, AFaultIsOneCauseWithItsLine) {
  const std::array<std::string, 4> stages = {"scale0", "matmul0", "gelu0", "add0"};
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    std::filesystem::remove_all(dir_ / "run");
    const Invocation verify = Verify({"--fault", "negated:" + stages[stage] + ":1,3:2"});
    const CsvTable rows = verify.Results();
    EXPECT_EQ(rows.Where("role", "origin").size(), 2) << stages[stage];
    for (const CsvRow& row : rows.Where("verdict", "FAIL")) EXPECT_EQ(row.at("cause"), verify.Summary("/causes/0/id"));
    const std::string line = "network.py:" + std::to_string(3 + stage);
    EXPECT_EQ(verify.Summary("/causes/0/source"), Has("program.json") ? "[\"" + line + "\"]" : "[]");
    EXPECT_THAT(verify.out, HasSubstr(Has("program.json") ? "1. " + line + ": negated" : "1. negated in kernel"));
  }
}

TEST_P(QuirkyDemo, AnEarlyReadNamesBothTasks) {
  const Invocation verify = Verify({"--fault", "read_early:gelu0:2:1"});
  const CsvRow input = verify.Results().Only("role", "read_early");
  EXPECT_EQ(std::tuple(input.at("seq"), input.at("task"), input.at("operand")), std::tuple("2", "9", "input0"));
  EXPECT_EQ(verify.Summary("/causes/0/producer/task"), "5");
  EXPECT_EQ(verify.Summary("/causes/0/consumer/task"), "9");
  EXPECT_THAT(verify.out, HasSubstr("1 cause:"));
  EXPECT_EQ(verify.out.find("no path from task 5 to task 9") != std::string::npos, Has("dyn_topo.txt"));
}

TEST(RealTraits, ABrokenProgramOrTaskGraphCostsAWarning) {
  const TempDir dir;
  WriteDemo(dir, "run", {"--fault", "scaled:gelu0:1:1"});
  const std::string rows = ReadWholeFile(Dumpdiff(dir, {"verify", "run"}).out_folder + "/results.csv.zst");
  Shell(dir, "truncate -s 999 run/program.json; echo 1,x >>run/dyn_topo.txt");
  const Invocation verify = Dumpdiff(dir, {"verify", "run"});
  EXPECT_EQ(verify.status, 1);
  EXPECT_THAT(verify.err, HasSubstr("run/program.json: not JSON"));
  EXPECT_THAT(verify.err, HasSubstr("run/dyn_topo.txt: line 66"));
  EXPECT_TRUE(ReadWholeFile(verify.out_folder + "/results.csv.zst") == rows);
}

TEST(RealTraits, ACleanRunDoesNotOpenItsProgram) {
  const TempDir dir;
  WriteDemo(dir, "run");
  dir.Write("run/program.json", "{");
  EXPECT_EQ(Dumpdiff(dir, {"verify", "run"}).err, "");
}

class HandMadeRun : public ::testing::Test {
 protected:
  const Values a_ = TileValues(1);
  const Values b_ = TileValues(2);
  const Values c_ = TileValues(3);
  TestRun run_{{.task_graph = true}};
};

TEST_F(HandMadeRun, OneLeafAtTwoLinesGivesTwoCauses) {
  run_.Task({.callop = 1, .id = 0, .func_hash = 7, .line = 11}, {}, {Tile(1, a_, Times(2, a_))});
  run_.Task({.callop = 2, .id = 1, .func_hash = 7, .line = 13}, {}, {Tile(2, b_, Times(2, b_))});
  const Invocation verify = run_.Verify();
  EXPECT_EQ(verify.Summary("/causes/0/id") + ' ' + verify.Summary("/causes/1/id"), "scaled-7 scaled-7-L13");
  EXPECT_EQ(verify.Summary("/causes/1/headline"), "network.py:13: scaled (ADD)");
  EXPECT_THAT(ReadWholeFile(verify.out_folder + "/junit.xml"), HasSubstr(R"(file="network.py" line="11")"));
}

TEST_F(HandMadeRun, TasksOfAnotherLineAreNoContrastForTraits) {
  for (uint32_t id = 0; id < 4; ++id) {
    run_.Task({.callop = id, .id = id, .func_hash = 7, .line = id < 2 ? 11 : 13}, {},
              {Tile(static_cast<int32_t>(id), a_, Times(id < 2 ? 1 : 2, a_))});
  }
  EXPECT_THAT(run_.Verify().out, Not(HasSubstr("after the first")));
}

TEST_F(HandMadeRun, TwoKernelsOfOneLineAreShownTogether) {
  run_.Task({.callop = 1, .id = 0, .func_hash = 7, .line = 11}, {}, {Tile(1, a_, Times(2, a_))});
  run_.Task({.callop = 2, .id = 1, .func_hash = 8, .line = 11}, {}, {Tile(2, b_, Times(2, b_))});
  const Invocation verify = run_.Verify();
  EXPECT_THAT(verify.out, HasSubstr("2 causes in 1 place:\n 1. network.py:11: scaled"));
  EXPECT_THAT(verify.out, HasSubstr("at the same line, scaled in kernel 8"));
}

TEST_F(HandMadeRun, WritesThatArriveLateDespiteAnEdgeAreNoMissingDependency) {
  run_.Task({.callop = 1, .id = 0, .output_delay = 90000}, {}, {Tile(1, a_)});
  run_.Task({.callop = 2, .id = 1, .waits_for = {0}}, {Tile(1, a_, c_)}, {});
  EXPECT_THAT(run_.Verify().out, HasSubstr("has task 1 wait for task 0, so the writes arrived late"));
}

TEST_F(HandMadeRun, AnAddressOfEveryOtherBatchHasTheGoldenOfItsOwnIteration) {
  for (int32_t step = 0; step < 3; ++step) {
    const std::vector<Values> tiles = {TileValues(10 + step), TileValues(20 + step)};
    for (uint32_t half = 0; half < 2; ++half) {
      SimulatedOperand output = Tile(1, tiles[half], {}, 16 * half, 32);
      output.address = 0x1000 << (step % 2);
      run_.Task({.callop = half, .id = half, .seq = step, .loops = {{"i", step}}}, {}, {output});
    }
    run_.Whole(1, tiles, {{"i", step}});
  }
  const CsvTable rows = run_.Verify().Results();
  EXPECT_EQ(rows.Only("name", "raw_1").at("verdict") + rows.Only("name", "raw_1~2").at("verdict"), "PASSPASS");
}

TEST_F(HandMadeRun, AnErrorIsFollowedIntoAnotherRank) {
  const SimulatedOperand read{1,
                              {4, 4, 16},
                              {1, 0, 0},
                              MakeTensor(ElementType::kFloat16, {1, 4, 16}, Values(64, 2)),
                              MakeTensor(ElementType::kFloat16, {1, 4, 16}, Values(64, 1))};
  run_.Task(1, {}, {Tile(1, Values(256, 1), Values(256, 2))});
  const std::string name = run_.Task(2, {read}, {}).front();
  EXPECT_EQ(run_.Verify().Results().Only("name", name).at("role"), "inherited");
}

TEST_F(HandMadeRun, WhereTheInterpreterGaveUpAnEarlierPassStandsIn) {
  run_.Task({.callop = 1, .id = 0, .loops = {{"i", 0}}, .line = 5}, {Tile(1, a_)}, {Tile(2, b_)});
  const auto names = run_.Task({.callop = 1, .id = 1, .loops = {{"i", 1}}, .line = 5, .interpreter_gave_up = true},
                               {Tile(1, b_)}, {Tile(2, c_, Times(2, c_))});
  const Invocation verify = run_.Verify();
  EXPECT_EQ(verify.Results().Only("role", "origin").at("name"), names[1]);
  EXPECT_THAT(verify.err, HasSubstr("gave up with an EXCEPTION 1 time"));
  EXPECT_THAT(verify.err, HasSubstr("2 dumps were compared with goldens of an earlier pass"));
  std::filesystem::remove(run_.dir / "run/program.json");
  EXPECT_THAT(run_.Verify().Results().Only("name", names[1]).at("reason"), StartsWith("interpreter gave up"));
}

TEST_F(HandMadeRun, PermutedRawMagicsAreGoldensOfAnotherCompilation) {
  run_.Task(1, {Tile(1, a_, b_), Tile(2, b_, a_)}, {Tile(3, c_)});
  const Invocation verify = run_.Verify();
  EXPECT_EQ(std::pair(verify.status, verify.Count("fail")), std::pair(2, int64_t{0}));
  EXPECT_THAT(verify.err, HasSubstr("the goldens are of another compilation"));
  EXPECT_EQ(run_.Verify({"--only", "*output0*"}).Results().Only("verdict", "ERROR").at("name"), "goldens");
}

TEST_F(HandMadeRun, SwappedOperandsThatSpoilTheOutputAreAFault) {
  run_.Task(1, {Tile(1, a_, b_), Tile(2, b_, a_)}, {Tile(3, c_, Times(-1, c_))});
  EXPECT_EQ(run_.Verify().status, 1);
}

}  // namespace
}  // namespace dumpdiff::testing
