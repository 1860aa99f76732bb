// Diagnoses that need more than the wrong tensor and its golden.
#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string SaidOfTheFailure(TestRun& run) {
  CsvRow row = run.Verify().Results().Only("verdict", "FAIL");
  return row["symptom"] + " " + row["where"] + " " + row["symptom_detail"];
}

// With the last four rows of `other`.
Values EndingAs(const Values& other, Values values) {
  std::copy(other.end() - 64, other.end(), values.end() - 64);
  return values;
}

TEST(Foreign, AnInputThatWasPassedOn) {
  TestRun run;
  run.Task(1, {Tile(10, TileValues(1)), Tile(11, TileValues(2))},
           {Tile(12, TileValues(3), EndingAs(TileValues(2), TileValues(3)))});
  EXPECT_THAT(SaidOfTheFailure(run),
              StartsWith("foreign [12:16, :] the values of its own input1, as if the operation had been skipped"));
}

TEST(Foreign, AnotherTile) {
  TestRun run;
  for (int tile = 0; tile < 12; ++tile)
    run.Task(1, {}, {Tile(12, TileValues(tile), TileValues(tile == 11 ? 1 : tile), 16 * tile, 192)});
  EXPECT_THAT(SaidOfTheFailure(run), StartsWith("foreign [:, :] the values of its tile at [16,0]"));
}

TEST(Foreign, AnEarlierIteration) {
  TestRun run;
  for (int step = 0; step < 4; ++step) {
    const Values golden = TileValues(step);
    run.Task(1, {}, {Tile(12, golden, step == 3 ? EndingAs(TileValues(2), golden) : golden)}, {{"step", step}});
  }
  EXPECT_THAT(SaidOfTheFailure(run),
              StartsWith("foreign [12:16, :] the values of the same tile in another iteration, step=2"));
}

TEST(Foreign, NobodysValuesAreUnrelated) {
  TestRun run;
  run.Task(1, {Tile(10, TileValues(1))}, {Tile(12, TileValues(3), TileValues(4))});
  EXPECT_THAT(SaidOfTheFailure(run), StartsWith("unrelated"));
}

TEST(Ties, AreSaidOnlyWhereTheValuesHaveThem) {
  Values sorted(256);
  std::iota(sorted.rbegin(), sorted.rend(), 0);
  sorted[37] = sorted[36];
  Values indices(256);
  std::iota(indices.begin(), indices.end(), 0);
  const auto said_of_swap_at = [&](size_t place) {
    Values swapped = indices;
    std::swap(swapped[place], swapped[place + 1]);
    TestRun run;
    run.Task(1, {}, {Tile(10, sorted), Tile(11, indices, swapped, 0, 16, ElementType::kInt32)});
    return run.Verify({"--rule", "allclose"}).Results().Only("verdict", "FAIL")["symptom_detail"];
  };
  EXPECT_THAT(said_of_swap_at(36), HasSubstr("only where output0, which passes, has ties"));
  EXPECT_THAT(said_of_swap_at(40), Not(HasSubstr("ties")));
}

TEST(WeakTests, AreSaidAndCounted) {
  TestRun run;
  const std::vector<std::string> names = run.Task(
      1, {},
      {Tile(10, Times(1e-3, TileValues(1))), Tile(11, Mapped(TileValues(2), [](double x) { return 100 + x / 10; })),
       Tile(12, TileValues(3)), Tile(13, Values(256, 0))});
  const Invocation verify = run.Verify();
  const auto reason_of = [&](size_t output) { return verify.Results().Only("name", names[output])["reason"]; };
  EXPECT_EQ(verify.status, 0);
  EXPECT_THAT(reason_of(0), HasSubstr("would also accept all zeros"));
  EXPECT_THAT(reason_of(1), HasSubstr("would also accept the golden's mean"));
  EXPECT_EQ(reason_of(2) + reason_of(3), "");
  EXPECT_EQ(verify.Count("weak"), 2);
  EXPECT_THAT(verify.out, HasSubstr("2 too weak to fail"));
}

TEST(MergedTensors, SayWhereInTheirOwnIndices) {
  TestRun run;
  for (int tile = 0; tile < 3; ++tile) {
    const Values golden = TileValues(tile);
    run.Task(1, {}, {Tile(12, golden, tile == 1 ? EndingAs(Values(256, 7), golden) : golden, 16 * tile, 48)});
  }
  run.Whole(12, {TileValues(0), TileValues(1), TileValues(2)});
  EXPECT_EQ(run.Verify().Results().Only("shape", "[[]48,16]")["where"], "[28:32, :]");
}

}  // namespace
}  // namespace dumpdiff::testing
