#include <gmock/gmock.h>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

class Reading : public ::testing::Test {
 protected:
  Reading() {
    WriteDemo(dir_, "run", {"--steps", "12", "--fault", "scaled:matmul0:1:1"});
    Dumpdiff(dir_, {"verify", "run", "--out", "plain"});
  }

  void ExpectTheSameRows(const std::string& out) const {
    for (const char* file : {"/results.csv.zst", "/mismatches.csv.zst"})
      EXPECT_TRUE(ReadWholeFile(dir_ / out + file) == ReadWholeFile(dir_ / "plain" + file)) << out << file;
  }

  // Returns the most calls that waited at once.
  int VerifySlowly(const std::string& calls) const {
    const Finished run =
        Shell(dir_, fmt::format("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD={}/libslow_files.so "
                                "SLOW_FILES_CALLS={} SLOW_FILES_MICROSECONDS=1000 SLOW_FILES_REPORT=waited "
                                "\"$0\" verify run --threads 2 --out slow",
                                ParentPath(DumpdiffPath()), calls));
    EXPECT_EQ(run.status, 1) << run.err;
    return std::stoi(ReadWholeFile(dir_ / "waited"));
  }

  TempDir dir_;
};

TEST_F(Reading, WhereOpeningWaitsManyFilesAreInFlightAndNoDigitChanges) {
  EXPECT_GT(VerifySlowly("open,read"), 4);
  ExpectTheSameRows("slow");
}

TEST_F(Reading, FetchingAheadAndMappingChangeNoDigit) {
  VerifySlowly("read");
  ExpectTheSameRows("slow");
  Dumpdiff(dir_, {"verify", "run", "--io", "mmap", "--threads", "5", "--out", "mapped"});
  ExpectTheSameRows("mapped");
}

}  // namespace
}  // namespace dumpdiff::testing
