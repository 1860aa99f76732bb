#include <gmock/gmock.h>

#include "diffing.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class FirstDay : public ::testing::Test {
 protected:
  FirstDay() {
    dir_.Write("g", Floats({1, 2, 3, 4}));
    dir_.Write("t", Floats({1, 2, 3, 4.5}));
  }

  TempDir dir_;
};

TEST_F(FirstDay, OnePairGetsItsFiguresAtOnce) {
  const std::string failed = Diff(dir_).out;
  EXPECT_THAT(failed, ContainsRegex("FAIL, float32 \\[4\\], largest error 0.5.*atol 0.5 would pass.*where: \\[3:4\\].*"
                                    "worst elements.*\\[3\\] +4 +4.5 +0.5"));
  EXPECT_THAT(failed, Not(HasSubstr("dumpdiff-look")));
  EXPECT_THAT(Diff(dir_, {"--atol", "1"}).out, HasSubstr("PASS, float32 [4], largest error 0.5"));
}

TEST_F(FirstDay, EachOfAFewPairsGetsItsWorstElements) {
  WriteScalars(dir_ / "g", {{"a", 1}, {"b", 2}, {"c", 3}});
  WriteScalars(dir_ / "t", {{"a", 0}, {"b", 0}, {"c", 3}});
  EXPECT_THAT(Diff(dir_).out, ContainsRegex("c: PASS.*a: FAIL.* 1 +0 +1\n.*b: FAIL.* 2 +0 +2\n"));
}

TEST_F(FirstDay, JsonIsTheSummaryAloneAndNoOutLeavesNothing) {
  const Invocation kept = Diff(dir_, {"--json", "--stats", "--out", "kept"});
  EXPECT_EQ(kept.out, ReadWholeFile(dir_ / "kept/summary.json"));
  const Finished unkept =
      Shell(dir_, R"(mkdir tmp; TMPDIR=$PWD/tmp "$0" diff g t --json --no-out; echo $?; ls -A . tmp)");
  EXPECT_THAT(unkept.out, ::testing::EndsWith("}\n1\n.:\ng\nkept\nt\ntmp\n\ntmp:\n"));
  EXPECT_EQ(Diff(dir_, {"--no-out", "--out", "kept"}).status, 2);
}

TEST_F(FirstDay, ColourIsForATerminalUnlessItIsRefused) {
  const auto on_terminal = [&](const std::string& setting) {
    return Shell(dir_, "export TERM=xterm NO_COLOR=" + setting +
                           R"( PROGRAM=$0; script -qc '"$PROGRAM" diff g t' /dev/null </dev/null)")
        .out;
  };
  EXPECT_THAT(on_terminal(""), HasSubstr("\x1B[1;31mFAIL\x1B[0m: 0 pass"));
  EXPECT_THAT(on_terminal("1"), HasSubstr("\nFAIL: 0 pass"));
  EXPECT_THAT(Diff(dir_).out, Not(HasSubstr("\x1B")));
}

TEST_F(FirstDay, AMistypedWordGetsTheNearestRightOne) {
  EXPECT_THAT(Dumpdiff(dir_, {"dif", "g", "t"}).err, HasSubstr("no command 'dif'; did you mean 'diff'?"));
  for (const auto& [flag, value, meant] : {std::tuple("--rtl", "1", "--rtol"),
                                           {"-atol", "1", "--atol"},
                                           {"--fail_on", "new", "--fail-on"},
                                           {"--rule", "alclose", "allclose"},
                                           {"--dtype", "flaot16", "float16"}}) {
    const Invocation run = Diff(dir_, {flag, value});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(fmt::format("did you mean '{}'?", meant)));
  }
  EXPECT_THAT(Diff(dir_, {"--quantum"}).err, Not(HasSubstr("did you mean")));
}

TEST_F(FirstDay, NamesThatDifferGetTheMapsThatPairThem) {
  const auto advice = [&](const std::vector<std::string>& goldens, const std::vector<std::string>& testeds) {
    for (const auto& [side, names] : {std::pair("g", goldens), {"t", testeds}}) {
      std::vector<std::pair<std::string, float>> scalars;
      for (const std::string& name : names) scalars.emplace_back(name, scalars.size());
      WriteScalars(dir_ / side, scalars);
    }
    const std::string out = Diff(dir_).out;
    const size_t first = out.find("--map");
    std::string flags = out.substr(first, out.find('\n', first) - first);
    EXPECT_EQ(Shell(dir_, "\"$0\" diff g t --strict " + flags).status, 0) << flags;
    return flags;
  };
  EXPECT_EQ(advice({"fc.weight", "fc.bias", "norm"}, {"model.fc.weight", "model.fc.bias", "model.norm"}),
            "--map 'model.*=*'");
  EXPECT_EQ(advice({"blk.0.w", "blk.1.w", "same", "out"}, {"layers.0.weight", "layers.1.weight", "same", "it's"}),
            R"(--map 'layers.*.weight=blk.*.w' --map 'it'\''s=out')");
  WriteTensors(dir_ / "t", {{"a", MakeTensor(ElementType::kFloat32, {2}, {1, 2})},
                            {"same", MakeTensor(ElementType::kFloat32, {}, {1})}});
  WriteScalars(dir_ / "g", {{"b", 1}, {"same", 1}});
  EXPECT_THAT(Diff(dir_).out, Not(HasSubstr("--map")));
}

TEST_F(FirstDay, AMapMayDropItsLastStars) {
  WriteScalars(dir_ / "g", {{"a", 1}, {"b", 2}});
  WriteScalars(dir_ / "t", {{"a:17", 1}, {"b:3", 2}});
  EXPECT_EQ(Diff(dir_, {"--map", "*:*=*", "--strict"}).status, 0);
}

TEST_F(FirstDay, ACauseIsChosenByItsId) {
  WriteDemo(dir_, "run", {"--fault", "scaled:matmul0:1:1", "--fault", "negated:add0:2:0"});
  const Invocation all = Dumpdiff(dir_, {"verify", "run", "--out", "all"});
  const std::string id = all.Summary("/causes/1/id");
  EXPECT_EQ(all.Summary("/causes/1/command"), "dumpdiff verify run --out dumpdiff-look --cause " + id);
  const Invocation one = Dumpdiff(dir_, {"verify", "run", "--cause", id});
  EXPECT_EQ(one.Results().Where("name", "*").size(), all.Results().Where("cause", id).size());
  const std::string first = all.Summary("/causes/1/first");
  EXPECT_EQ(one.Mismatches().Where("name", first).size(), 20);
  EXPECT_TRUE(one.Mismatches().Where("name", all.Summary("/causes/0/first")).empty());
  const Invocation none = Dumpdiff(dir_, {"verify", "run", "--cause", "typo"});
  EXPECT_EQ(none.status, 2);
  EXPECT_THAT(none.err, HasSubstr("there is no cause 'typo'"));
}

}  // namespace
}  // namespace dumpdiff::testing
