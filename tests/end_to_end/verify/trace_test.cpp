#include <gmock/gmock.h>

#include <cmath>

#include "pipeline/tools/demo/demo_run.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> RolesOf(const Invocation& verify, const std::vector<std::string>& names) {
  const CsvTable rows = verify.Results();
  std::vector<std::string> roles(names.size());
  std::transform(names.begin(), names.end(), roles.begin(),
                 [&](const std::string& name) { return rows.Only("name", name).at("role"); });
  return roles;
}

class Trace : public ::testing::Test {
 protected:
  const Values a_ = TileValues(1);
  const Values b_ = TileValues(2);
  const Values garbage_ = TileValues(3);
  TestRun run_;
};

TEST(PlantedFaults, EachIsOneCauseWithItsOriginsAndSymptom) {
  const std::array<std::string, 4> stages = {"scale0", "matmul0", "gelu0", "add0"};
  size_t number = 0;
  for (const std::string& kind : FaultKinds()) {
    SCOPED_TRACE(kind);
    const TempDir dir;
    WriteDemoRun(dir / "run", {.size = DemoSizes()[1],
                               .faults = {{kind, stages[number % 4], {1, 3}, {0}}},
                               .reuse_buffers = number % 3 == 0});
    ++number;
    const Invocation verify = Dumpdiff(dir, {"verify", "run"});
    const CsvTable rows = verify.Results();
    EXPECT_EQ(verify.Summary("/causes/0/symptom"), kind);
    EXPECT_EQ(verify.Summary("/causes/0/origins"), "2");
    EXPECT_EQ(rows.Where("role", "origin").at(0).at("name"), verify.Summary("/causes/0/first"));
    EXPECT_EQ(std::to_string(rows.Where("role", "inherited").size()), verify.Summary("/causes/0/inherited"));
    for (const CsvRow& row : rows.Where("verdict", "FAIL")) EXPECT_EQ(row.at("cause"), verify.Summary("/causes/0/id"));
  }
}

TEST(PlantedFaults, ACleanRunHasNoCauseAndNoSuspect) {
  const TempDir dir;
  WriteDemo(dir, "run");
  const Invocation verify = Dumpdiff(dir, {"verify", "run", "--strict"});
  EXPECT_EQ(std::pair(verify.status, verify.Summary("/causes")), std::pair(0, std::string("[]")));
}

TEST(PlantedFaults, TheTerminalSaysWhatOriginsShareAndItsCommandWorks) {
  const TempDir dir;
  WriteDemo(dir, "my run", {"--fault", "negated:add0::3", "--fault", "scaled:scale0:2,3", "--fault", "offset:gelu0:1"});
  const Invocation verify = Dumpdiff(dir, {"verify", "my run", "--rtol", "0.02"});
  EXPECT_THAT(verify.out, HasSubstr("only where loop_idx_step=1"));
  EXPECT_THAT(verify.out, HasSubstr("everything after iteration 1"));
  EXPECT_THAT(verify.out, HasSubstr("only the edge tiles"));
  const std::string command = verify.Summary("/causes/1/command");
  EXPECT_THAT(verify.out, HasSubstr(command));
  EXPECT_THAT(command, HasSubstr("--rtol 0.02"));
  const Finished look = Shell(dir, "PATH=$(dirname \"$0\"):$PATH; " + command);
  EXPECT_THAT(look.out, HasSubstr("worst elements"));
  EXPECT_EQ(ReadCsv(dir / "dumpdiff-look/results.csv.zst").Where("cause", verify.Summary("/causes/1/id")).size(),
            verify.Results().Where("cause", verify.Summary("/causes/1/id")).size());
}

TEST_F(Trace, OneCoreIsNamed) {
  for (int32_t task = 0; task < 9; ++task) {
    run_.Task(7, {}, {Tile(1, a_, task % 3 == 1 ? Times(2, a_) : a_)}, {}, task % 3 + 4);
  }
  EXPECT_THAT(run_.Verify().out, HasSubstr("only on core 5"));
}

TEST_F(Trace, AnInputThatDiffersFromWhatWasWrittenIsOverwritten) {
  run_.Task(7, {}, {Tile(1, a_)});
  const auto names = run_.Task(8, {Tile(1, a_, garbage_)}, {Tile(2, b_, garbage_)});
  EXPECT_THAT(RolesOf(run_.Verify(), names), ElementsAre("overwritten", "inherited"));
}

TEST_F(Trace, OverwritingIsSeenEvenAfterAWrongWrite) {
  run_.Task(7, {}, {Tile(1, a_, Times(9, a_))});
  const auto names = run_.Task(8, {Tile(1, a_, Times(2, a_))}, {});
  EXPECT_THAT(RolesOf(run_.Verify(), names), ElementsAre("overwritten"));
}

TEST_F(Trace, WhatNobodyWroteIsABadInputEvenAtAUsedAddress) {
  SimulatedOperand earlier = Tile(5, b_, Times(2, b_));
  SimulatedOperand input = Tile(1, a_, garbage_);
  earlier.address = input.address = 0x1000;
  run_.Task(7, {}, {earlier});
  const auto names = run_.Task(8, {input}, {Tile(2, b_, garbage_)});
  EXPECT_THAT(RolesOf(run_.Verify(), names), ElementsAre("bad_input", "inherited"));
}

TEST_F(Trace, TheSameValuesUnderAnotherRawMagicAreFollowed) {
  SimulatedOperand written = Tile(5, a_, Times(2, a_));
  SimulatedOperand read = Tile(1, a_, Times(2, a_));
  written.address = read.address = 0x1000;
  run_.Task(7, {}, {written});
  const auto names = run_.Task(8, {read}, {});
  EXPECT_THAT(RolesOf(run_.Verify(), names), ElementsAre("inherited"));
}

TEST_F(Trace, AProducerWithoutADumpIsUnknownAlsoInAReusedBuffer) {
  run_.Task(7, {}, {Tile(1, b_)}, {{"i", 0}});
  SimulatedOperand undumped = Tile(1, a_);
  undumped.device.reset();
  run_.Task(7, {}, {undumped}, {{"i", 1}});
  const auto names = run_.Task(8, {Tile(1, a_, garbage_)}, {Tile(2, b_, garbage_)}, {{"i", 1}});
  EXPECT_THAT(RolesOf(run_.Verify(), names), ElementsAre("unknown", "inherited"));
}

TEST_F(Trace, AnErrorIsFollowedThroughAnInputWithoutADump) {
  run_.Task(7, {}, {Tile(1, a_, Times(2, a_))});
  SimulatedOperand undumped = Tile(1, a_);
  undumped.device.reset();
  const auto names = run_.Task(8, {undumped}, {Tile(2, b_, garbage_)});
  EXPECT_THAT(RolesOf(run_.Verify(), names), ElementsAre("inherited"));
}

TEST_F(Trace, AProducerWithoutADumpIsUnknownHoweverManyFollowIt) {
  constexpr int64_t kWriters = 4200;
  SimulatedOperands undumped(kWriters, Tile(1, a_, {}, 0, 16 * kWriters));
  for (int64_t i = 0; i < kWriters; ++i) {
    undumped[i].offset[0] = 16 * i;
    undumped[i].device.reset();
    undumped[i].has_golden_file = false;
  }
  run_.Task(7, {}, undumped);
  const auto names = run_.Task(8, {Tile(1, a_, garbage_, 0, 16 * kWriters)}, {});
  EXPECT_THAT(RolesOf(run_.Verify(), names), ElementsAre("unknown"));
}

TEST_F(Trace, AnUndumpedCacheSpoilsItsReadersWhileItHoldsAWrongRow) {
  constexpr int32_t kRows = 40;
  SimulatedOperand cache = Tile(1, a_, {}, 0, int64_t{16} * kRows);
  cache.golden = MakeTensor(ElementType::kFloat16, cache.raw_shape, Values(ElementCount(cache.raw_shape)));
  cache.device.reset();
  std::vector<std::string> readers;
  for (int32_t step = 0; step < 2 * kRows; ++step) {
    const int64_t row = int64_t{16} * (step % kRows);
    run_.Task(7, {}, {Tile(1, a_, step == 21 ? Times(2, a_) : a_, row, cache.raw_shape[0])}, {{"i", step}});
    readers.push_back(run_.Task(8, {cache}, {Tile(2, b_, garbage_)}, {{"i", step}}).at(0));
  }
  std::vector<std::string> expected(readers.size(), "origin");
  std::fill_n(&expected[21], kRows, "inherited");
  EXPECT_EQ(RolesOf(run_.Verify(), readers), expected);
}

TEST_F(Trace, ASkippedInputIsNotTakenForGood) {
  SimulatedOperand skipped = Tile(1, a_);
  skipped.golden.reset();
  const auto names = run_.Task(8, {skipped}, {Tile(2, b_, garbage_)});
  const Invocation verify = run_.Verify();
  EXPECT_THAT(RolesOf(verify, names), ElementsAre("", "origin"));
  EXPECT_THAT(verify.Summary("/causes/0/traits"), HasSubstr("an input was skipped"));
}

TEST_F(Trace, ASharedMaskFailsTheRuleButIsNoCause) {
  Values mask = a_;
  mask[5] = -HUGE_VAL;
  const auto names = run_.Task(8, {Tile(1, mask)}, {Tile(2, b_, Times(2, b_))});
  const Invocation verify = run_.Verify();
  EXPECT_EQ(verify.Count("fail"), 2);
  EXPECT_THAT(RolesOf(verify, names), ElementsAre("", "origin"));
}

TEST_F(Trace, AnInputWithinTheOutlierBudgetCanBeTheReason) {
  Values spiked = a_;
  spiked[40] += 0.9;
  auto names = run_.Task(7, {}, {Tile(1, a_, spiked)});
  Values spoiled = b_;
  for (size_t i = 32; i < 48; ++i) spoiled[i] += garbage_[i];
  for (const std::string& name : run_.Task(8, {Tile(1, a_, spiked)}, {Tile(2, b_, spoiled)})) names.push_back(name);
  const Invocation verify = run_.Verify();
  EXPECT_EQ(std::pair(verify.Count("fail"), verify.Count("suspect")), std::pair(int64_t{1}, int64_t{2}));
  EXPECT_THAT(RolesOf(verify, names), ElementsAre("origin", "inherited", "inherited"));
}

TEST_F(Trace, ASuspectPassesUnlessStrict) {
  const auto names = run_.Task(7, {}, {Tile(1, Values(256, 0.009), Values(256, 0))});
  const Invocation verify = run_.Verify();
  const CsvRow row = verify.Results().Only("name", names[0]);
  EXPECT_EQ(std::tuple(verify.status, row.at("verdict"), row.at("suspect"), row.at("symptom")),
            std::tuple(0, "PASS", "1", "all_zero"));
  EXPECT_EQ(run_.Verify({"--strict"}).status, 1);
}

TEST_F(Trace, RightTilesInTheWrongPlaceMakeTheMergedTensorTheOrigin) {
  run_.Task(7, {}, {Tile(1, a_, {}, 0, 32)});
  run_.Task(8, {}, {Tile(1, b_, {}, 16, 32)});
  run_.Whole(1, {b_, a_});
  EXPECT_THAT(RolesOf(run_.Verify(), {"raw_1"}), ElementsAre("origin"));
}

}  // namespace
}  // namespace dumpdiff::testing
