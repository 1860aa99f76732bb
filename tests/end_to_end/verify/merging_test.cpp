#include <gmock/gmock.h>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

TEST(MergedTensors, OfHundredsOfTilesCountEachOnceOnAnyNumberOfThreads) {
  constexpr int64_t kTiles = 300;
  TestRun run;
  std::vector<Values> whole;
  for (int64_t tile = 0; tile < kTiles; ++tile) {
    run.Task(1, {}, {Tile(12, TileValues(tile), {}, 16 * tile, 16 * kTiles)});
    whole.push_back(TileValues(tile));
  }
  for (const size_t tile : {0, 127, 128, 299}) whole[tile][5] += 100;
  run.Whole(12, whole);
  const CsvRow merged = run.Verify({"--threads", "1"}).Results().Only("kind", "merged");
  EXPECT_EQ(merged.at("total"), std::to_string(256 * kTiles));
  EXPECT_EQ(merged.at("warn"), "4");
  EXPECT_EQ(merged.at("uncovered"), "0");
  EXPECT_EQ(run.Verify({"--threads", "6"}).Results().Only("kind", "merged"), merged);
}

TEST(MergedTensors, OneOtherElementInTheWholeGoldenIsFoundInALargeTile) {
  constexpr int64_t kRows = 9000;  // more than is read at once
  const Values values = NormalValues(16 * kRows, 1);
  const Tensor tile = MakeTensor(ElementType::kFloat16, {kRows, 16}, values);
  for (const size_t place : {size_t{0}, size_t{16} * 8192, values.size() - 1}) {
    TestRun run;
    for (const int64_t row : {int64_t{0}, kRows}) run.Task(1, {}, {{12, {2 * kRows, 16}, {row, 0}, tile, tile}});
    Values other = values;
    other[place] += 100;
    run.Whole(12, {values, other});
    EXPECT_EQ(run.Verify().Results().Only("kind", "merged").at("warn"), "1") << place;
  }
}

TEST(MergedTensors, OneOtherElementIsFoundInEitherColumnOfALargeWholeGolden) {
  constexpr int64_t kRows = 1100;  // more than is kept in buffers
  constexpr int64_t kWidth = 500;
  const Tensor tile = MakeTensor(ElementType::kFloat16, {kRows, kWidth}, Values(kRows * kWidth, 1));
  for (const int64_t place : {int64_t{0}, kWidth - 1, kWidth, 2 * kRows * kWidth - 1}) {
    TestRun run;
    for (const int64_t column : {int64_t{0}, kWidth})
      run.Task(1, {}, {{12, {kRows, 2 * kWidth}, {0, column}, tile, tile}});
    Values whole(2 * kRows * kWidth, 1);
    whole[place] += 100;
    run.Whole(12, MakeTensor(ElementType::kFloat16, {kRows, 2 * kWidth}, whole));
    EXPECT_EQ(run.Verify().Results().Only("kind", "merged").at("warn"), "1") << place;
  }
}

}  // namespace
}  // namespace dumpdiff::testing
