#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kNoChanges =
    R"({"added":0,"drifted":0,"fixed":0,"flaky":0,"new_failure":0,"still_failing":0,"vanished":0,"worse":0})";

// Each night has a root of its own, in which the run has another name, pid, addresses, cores and times.
class Nights : public ::testing::Test {
 protected:
  Invocation Night(std::vector<std::string> demo_flags, std::vector<std::string> flags = {}) {
    const std::string night = std::to_string(++night_);
    demo_flags.insert(demo_flags.end(), {"--night", night});
    WriteDemo(dir_, fmt::format("night{0}/=task/output_2026060{0}_020000_000001_{0}_host", night), demo_flags);
    flags.insert(flags.begin(), {"sweep", "night" + night, "--out", "results", "--baseline", "results"});
    return Dumpdiff(dir_, flags);
  }

  TempDir dir_;
  int night_ = 0;
};

TEST_F(Nights, GoodBadBadFixed) {
  const std::vector<std::string> fault = {"--fault", "negated:add0:1:1"};
  EXPECT_THAT(Night({}).err, HasSubstr("no baseline: results holds no results yet"));
  EXPECT_EQ(Night({}).Summary("/changes"), kNoChanges);
  const Invocation first = Night(fault, {"--fail-on", "new"});
  EXPECT_EQ(first.status, 1);
  const CsvRow origin = first.Results().Only("role", "origin");
  EXPECT_EQ(origin.at("change"), "new_failure");
  EXPECT_THAT(origin.at("key"), ::testing::StartsWith("'=task|"));
  EXPECT_EQ(Night(fault).status, 1);
  const Invocation third = Night(fault, {"--fail-on", "new"});
  EXPECT_EQ(std::pair(third.status, third.Summary("/changes/still_failing")), std::pair(0, std::string("2")));
  EXPECT_EQ(third.Results().Only("role", "origin").at("failing_since"), origin.at("failing_since"));
  EXPECT_THAT(third.out, HasSubstr("2 still failing (since " + origin.at("failing_since")));
  EXPECT_EQ(Night({}).Summary("/changes/fixed"), "2");
}

TEST_F(Nights, AddedAndVanishedRowsAndRuns) {
  WriteDemo(dir_, "night1/other");
  Night({});
  const Invocation longer = Night({"--steps", "5"});
  EXPECT_EQ(longer.Summary("/changes/added"), "44");
  EXPECT_EQ(longer.Summary("/changes/vanished"), "180");
  EXPECT_EQ(Night({}).Summary("/changes/vanished"), "44");
}

TEST_F(Nights, ARunWithoutDumpsIsASkipUnlessTheBaselineHadThem) {
  WriteDemo(dir_, "root/a");
  WriteDemo(dir_, "root/b");
  Dumpdiff(dir_, {"sweep", "root", "--out", "before"});
  std::filesystem::remove_all(dir_ / "root/b/dump_tensor_30417");
  const Invocation alone = Dumpdiff(dir_, {"sweep", "root"});
  EXPECT_EQ(std::pair(alone.status, alone.Results().Only("run", "b").at("verdict")), std::pair(0, std::string("SKIP")));
  const Invocation compared = Dumpdiff(dir_, {"sweep", "root", "--baseline", "before"});
  EXPECT_EQ(std::pair(compared.status, compared.Results().Only("run", "b").at("verdict")),
            std::pair(2, std::string("ERROR")));
}

TEST(Changes, DriftAndTimeAreSeenThroughARebuiltKernelButRoundingIsNot) {
  const TempDir dir;
  const Values golden = TileValues(1);
  for (const int night : {0, 1}) {
    RunWriter writer(dir / std::to_string(night), {.night = night});
    for (const uint32_t kernel : {1, 2}) {
      const Values noise = NormalValues(256, 5, night * (kernel == 1 ? 4e-4 : 4e-3));
      Values device = golden;
      for (size_t i = 0; i < device.size(); ++i) device[i] *= 1 + noise[i];
      writer.AddTask({.callop = kernel,
                      .id = kernel + 9 * night,
                      .func_hash = kernel + 10U * night,
                      .nanoseconds = kernel == 1 && night == 1 ? 40000U : 20000U + 900 * night},
                     {}, {Tile(static_cast<int32_t>(kernel), golden, device)});
    }
    writer.Finish();
  }
  Dumpdiff(dir, {"verify", "0", "--out", "before"});
  const Invocation verify = Dumpdiff(dir, {"verify", "1", "--baseline", "before"});
  EXPECT_EQ(verify.status, 0);
  EXPECT_EQ(verify.Results().Only("change", "?*").at("callop"), "2");
  EXPECT_EQ(verify.Summary("/changes/drifted"), "1");
  EXPECT_THAT(verify.out, HasSubstr("kernel 11 (ADD) is slower: it takes 2.00 times as long"));
  EXPECT_THAT(verify.out, ::testing::Not(HasSubstr("kernel 12")));
}

TEST(Changes, ABaselineThatCannotBeTrustedIsRefusedByName) {
  const TempDir dir;
  WriteDemo(dir, "run");
  Dumpdiff(dir, {"verify", "run", "--out", "before"});
  EXPECT_THAT(Dumpdiff(dir, {"verify", "run", "--baseline", "typo"}).err, HasSubstr("typo/summary.json"));
  std::filesystem::resize_file(dir / "before/results.csv.zst", 2000);
  const Invocation verify = Dumpdiff(dir, {"verify", "run", "--baseline", "before"});
  EXPECT_EQ(verify.status, 2);
  EXPECT_THAT(verify.err, HasSubstr("before/results.csv.zst"));
}

TEST(Junit, AnExistingReaderFindsATestForEachKernelAndTheCause) {
  const TempDir dir;
  if (Shell(dir, "/usr/bin/python3 -c 'import junitparser'").status != 0) GTEST_SKIP() << "junitparser is missing";
  WriteDemo(dir, "root/a&<\"\x01\xEF\xBF\xBF", {"--fault", "negated:add0:1:1"});
  WriteDemo(dir, "root/b");
  Dumpdiff(dir, {"sweep", "root"});
  dir.Write("read.py", R"(
import junitparser
for suite in junitparser.JUnitXml.fromfile("dumpdiff-out/junit.xml"):
    print(suite.name[:4], suite.tests, [r.message.split()[0] for case in suite for r in case.result])
)");
  EXPECT_EQ(Shell(dir, "/usr/bin/python3 read.py").out, "a&<\" 5 ['network.py:6:', 'inherited']\nb 5 []\n");
}

}  // namespace
}  // namespace dumpdiff::testing
