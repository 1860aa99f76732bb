#include <cmath>

#include "diffing.h"

namespace dumpdiff::testing {
namespace {

TEST(Inspect, ShowsStatisticsCornersAndAHistogram) {
  const TempDir dir;
  dir.Write("a.npy", Floats({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, NAN}, "(2, 8)"));
  const Invocation run = Dumpdiff(dir, {"inspect", "a.npy"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("descr: <f4"));
  EXPECT_THAT(run.out, HasSubstr("float32 [2,8]\n  min 0, max 14, mean 7, 1 zeros, 1 NaN"));
  EXPECT_THAT(run.out, ::testing::ContainsRegex(R"(\[1\] +8 +9 +10 +\.\.\. +13 +14 +nan)"));
  EXPECT_THAT(Dumpdiff(dir, {"inspect", "a.npy", "--json"}).out, HasSubstr(R"("counts": [2,1,2,1,1,2,1,2,1,2])"));
}

TEST(Inspect, PrintsJsonWithExactIntegersAndNulls) {
  const TempDir dir;
  dir.Write("in/big.npy", NpyBytes("<i8", "()", Packed<int64_t>({INT64_MAX})));
  dir.Write("in/n\"an.npy", Floats({NAN}));
  dir.Write("in/torn.npy", Floats({1}, "(2,)"));
  const Invocation run = Dumpdiff(dir, {"inspect", "in", "--json"});
  EXPECT_THAT(run.out, HasSubstr(R"({"name": "big", "dtype": "int64", "shape": [], "min": 9223372036854775807,)"));
  EXPECT_THAT(run.out,
              HasSubstr(R"("n\"an", "dtype": "float32", "shape": [1], "min": null, "max": null, "mean": null)"));
  EXPECT_THAT(run.out, HasSubstr(R"({"name": "torn", "error": "in/torn.npy: truncated)"));
  EXPECT_EQ(run.status, 2);
}

TEST(Export, KeepsNamesAndValues) {
  const TempDir dir;
  dir.Write("g", TensorFixture("views.pt"));
  EXPECT_EQ(Dumpdiff(dir, {"export", "g", "t.safetensors"}).status, 0);
  EXPECT_EQ(Dumpdiff(dir, {"diff", "g", "t.safetensors", "--rule", "exact", "--strict"}).Count("pass"), 5);
  EXPECT_THAT(Dumpdiff(dir, {"export", "g", "t.npy"}).err, HasSubstr("holds 5 tensors"));
  EXPECT_THAT(Dumpdiff(dir, {"export", "g", "t.npy", "--only", "7.1.*"}).out, HasSubstr("bfloat16 widened to float32"));
  EXPECT_THAT(ToldFile(dir / "t.npy"), ElementsAre("float32[] 1.5"));
}

TEST(Export, NeverChangesAnInputOrLeavesHalfAFile) {
  const TempDir dir;
  dir.Write("a.npy", Floats({1}));
  dir.Write("b.pt", TensorFixture("unusual.pt"));
  EXPECT_THAT(Dumpdiff(dir, {"export", "a.npy", "./a.npy"}).err, HasSubstr("inputs are never changed"));
  EXPECT_EQ(Dumpdiff(dir, {"export", "b.pt", "b.safetensors"}).status, 2);
  EXPECT_EQ(FindFiles(dir.Path(), "*").size(), 2);
}

}  // namespace
}  // namespace dumpdiff::testing
