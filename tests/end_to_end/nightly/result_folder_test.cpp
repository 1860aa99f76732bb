#include "pipeline/output/result_folder.h"

#include <gmock/gmock.h>

#include "pipeline/output/baseline_file.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;

// A good night's results, and a bad night that is to replace them.
class Replacing : public ::testing::Test {
 protected:
  Replacing() {
    WriteDemo(dir_, "good/a", {"--steps", "1"});
    for (const char* run : {"bad/a", "bad/b"}) WriteDemo(dir_, run, {"--steps", "1", "--fault", "negated:add0"});
    Dumpdiff(dir_, {"sweep", "good", "--out", "old"});
    Dumpdiff(dir_, {"sweep", "bad", "--out", "new"});
  }

  std::string DigestOf(const std::string& folder) const {
    const Result<Baseline> baseline = ReadBaseline(dir_ / folder);
    return baseline ? baseline->digest : baseline.error().message;
  }

  void ExpectWholeFilesOfOneNight() const {
    EXPECT_THAT(DigestOf("out"), AnyOf(DigestOf("old"), DigestOf("new")));
    const bool is_set = PathExists(dir_ / "out/summary.json");
    const std::string night = DigestOf("out") == DigestOf("old") ? "old/" : "new/";
    for (const std::string name : {"results.csv.zst", "mismatches.csv.zst", "report.html", "junit.xml"}) {
      const std::string content = ReadWholeFile(dir_ / ("out/" + name));
      EXPECT_TRUE(content == ReadWholeFile(dir_ / (night + name)) ||
                  (!is_set && content == ReadWholeFile(dir_ / ("old/" + name))))
          << name;
    }
  }

  TempDir dir_;
};

// strace strikes at the n-th call of a kind, for every n.
TEST_F(Replacing, AKillOrAFullDiskAtAnyWriteOrRenameLeavesOneNightWholeAndResumes) {
  if (Shell(dir_, "strace -o /dev/null true").status != 0) GTEST_SKIP() << "strace cannot be used";
  for (const auto& [calls, blow] : {std::pair("pwrite64", "error=ENOSPC"),
                                    {"pwrite64", "signal=TERM"},
                                    {"?rename,?renameat", "signal=KILL"},
                                    {"?rename,?renameat", "error=EROFS"}}) {
    int strike = 1;
    for (;; ++strike) {
      SCOPED_TRACE(fmt::format("{} at {} {}", blow, calls, strike));
      const Finished job =
          Shell(dir_, fmt::format("rm -rf out; cp -r old out; ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null "
                                  "-e 'inject={}:{}:when={}' \"$0\" sweep bad --out out --threads 1; exit $?",
                                  calls, blow, strike));
      if (job.status == 1) break;
      ASSERT_GE(job.status, 2);
      ExpectWholeFilesOfOneNight();
      EXPECT_EQ(Dumpdiff(dir_, {"sweep", "bad", "--out", "out", "--resume"}).status, 1);
      EXPECT_EQ(DigestOf("out"), DigestOf("new"));
    }
    EXPECT_GT(strike, 5);
  }
}

TEST_F(Replacing, ASecondJobIsRefused) {
  const ResultFolder first(dir_ / "old");
  const Invocation second = Dumpdiff(dir_, {"sweep", "bad", "--out", "old"});
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("another dumpdiff job is writing to old"));
}

TEST_F(Replacing, FilesOfOthersAreNeitherReplacedNorRemoved) {
  dir_.Write("old/notes.txt", "mine");
  EXPECT_EQ(Dumpdiff(dir_, {"sweep", "bad", "--out", "old"}).status, 1);
  EXPECT_EQ(ReadWholeFile(dir_ / "old/notes.txt"), "mine");
  for (const std::string name : {"summary.json", "report.html", "junit.xml", "results.csv.zst"}) {
    const std::string path = dir_.Write(fmt::format("{0}-folder/{0}", name), "mine");
    EXPECT_THAT(Dumpdiff(dir_, {"sweep", "bad", "--out", ParentPath(path)}).err, HasSubstr("not written by dumpdiff"));
    EXPECT_EQ(ReadWholeFile(path), "mine");
  }
}

TEST_F(Replacing, AnOutThatCannotBeMadeIsTrouble) {
  const Invocation job = Dumpdiff(dir_, {"verify", "good/a", "--out", "old/summary.json/below"});
  EXPECT_EQ(job.status, 2);
  EXPECT_THAT(job.err, HasSubstr("old/summary.json/below"));
}

}  // namespace
}  // namespace dumpdiff::testing
