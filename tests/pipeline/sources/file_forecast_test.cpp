#include <gmock/gmock.h>

#include "tests/support/foresight.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

// Two tasks, each with an input and an output.
Foresight ForesightWith(const std::function<void(SimulatedOperand& input, SimulatedOperand& output)>& change,
                        bool interpreter_gave_up = false) {
  const TempDir dir;
  RunWriter writer(dir.Path(), {});
  for (const int32_t step : {0, 1}) {
    SimulatedOperand input = Tile(1, TileValues(1), {}, int64_t{16} * step, 32);
    SimulatedOperand output = Tile(2, TileValues(2), {}, int64_t{16} * step, 32);
    change(input, output);
    writer.AddTask({.id = static_cast<uint32_t>(step),
                    .loops = {{"i", step}},
                    .line = 7,
                    .interpreter_gave_up = interpreter_gave_up},
                   {input}, {output});
  }
  writer.Finish();
  return ForesightOf(dir.Path());
}

TEST(FileForecast, GoldensAreForeseenWhetherOrNotTheirRowsNameTheCallersTensor) {
  for (const bool reshaping : {false, true}) {
    const Foresight foresight =
        ForesightWith([&](auto& input, auto& output) { input.reshaping = output.reshaping = reshaping; });
    EXPECT_THAT(foresight.foreseen, SizeIs(4)) << reshaping;
    EXPECT_THAT(foresight.in_vain, IsEmpty()) << reshaping;
  }
}

TEST(FileForecast, GoldensOfAnEarlierPassAreForeseenWhereTheInterpreterGaveUp) {
  const Foresight foresight = ForesightWith([](auto& /*input*/, auto& /*output*/) {}, true);
  EXPECT_THAT(foresight.foreseen, SizeIs(4));
  EXPECT_THAT(foresight.in_vain, IsEmpty());
}

TEST(FileForecast, TheTilesOfARunningSumAreNotFetched) {
  const Foresight foresight = ForesightWith([](auto& /*input*/, auto& output) { output.atomic = true; });
  EXPECT_THAT(foresight.foreseen, SizeIs(2));
  EXPECT_THAT(foresight.in_vain, IsEmpty());
}

}  // namespace
}  // namespace dumpdiff::testing
