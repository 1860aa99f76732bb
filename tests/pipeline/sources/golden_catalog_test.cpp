#include "pipeline/sources/pypto/golden_catalog.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "pipeline/judge/judge.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

TEST(WholeGoldens, OneThatIsCutShortWhileItIsMappedIsNotTakenForZeros) {
  const Shape shape = {2200, 1000};
  const Box tile{{2184, 0}, {16, 16}};
  const TempDir dir;
  RunWriter writer(dir.Path(), {});
  writer.AddWholeTensor(12, "whole", MakeTensor(ElementType::kFloat16, shape, Values(ElementCount(shape), 1)), {});
  writer.Finish();
  StageClock clock;
  std::vector<std::string> warnings;
  const GoldenCatalog catalog = GoldenCatalog::Load(dir / "verify", clock, warnings).value();
  const Golden& whole = *catalog.WholeTensor(12);
  const auto holds_only = [&](double value) {
    const Tensor values = MakeTensor(ElementType::kFloat16, tile.extent, Values(ElementCount(tile.extent), value));
    const bool holds = catalog.BoxHolds(whole, shape, tile, values.view, {});
    const Tensor twin = catalog.OpenBox(whole, shape, tile, {}).value();
    const Decision decision = Judge({}, clock).Decide({.golden = values, .tested = values, .manner = {.twin = &twin}});
    EXPECT_EQ(decision.comparison->twin_is_identical, holds);
    return holds;
  };
  ASSERT_TRUE(holds_only(1));
  std::filesystem::resize_file(catalog.PathOf(whole), 1000);
  EXPECT_FALSE(holds_only(0));
}

}  // namespace
}  // namespace dumpdiff::testing
