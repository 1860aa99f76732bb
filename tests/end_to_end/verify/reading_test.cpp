#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <filesystem>

#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

class Reading : public ::testing::Test {
 protected:
  explicit Reading(const std::string& steps = "12") {
    WriteDemo(dir_, "run", {"--steps", steps, "--fault", "scaled:matmul0:1:1"});
    Dumpdiff(dir_, {"verify", "run", "--out", "plain"});
  }

  void ExpectTheSameRows(const std::string& out) const {
    for (const char* file : {"/results.csv.zst", "/mismatches.csv.zst"})
      EXPECT_TRUE(ReadWholeFile(dir_ / out + file) == ReadWholeFile(dir_ / "plain" + file)) << out << file;
  }

  // Returns the most calls that waited at once.
  int VerifySlowly(const std::string& calls, int microseconds) const {
    const Finished run =
        Shell(dir_, fmt::format("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD={}/libslow_files.so "
                                "SLOW_FILES_CALLS={} SLOW_FILES_MICROSECONDS={} SLOW_FILES_REPORT=waited "
                                "\"$0\" verify run --threads 2 --out slow",
                                ParentPath(DumpdiffPath()), calls, microseconds));
    EXPECT_EQ(run.status, 1) << run.err;
    return std::stoi(ReadWholeFile(dir_ / "waited"));
  }

  TempDir dir_;
};

TEST_F(Reading, WhereOpeningWaitsManyFilesAreInFlightAndNoDigitChanges) {
  // The two batches that are being compared can keep no more than 18 threads waiting.
  EXPECT_GT(VerifySlowly("open,read", 8000), 18);
  ExpectTheSameRows("slow");
}

TEST_F(Reading, FetchingAheadAndMappingChangeNoDigit) {
  VerifySlowly("read", 1000);
  ExpectTheSameRows("slow");
  Dumpdiff(dir_, {"verify", "run", "--io", "mmap", "--threads", "5", "--out", "mapped"});
  ExpectTheSameRows("mapped");
}

TEST_F(Reading, FewerFilesAreOpenAtOnceWhereDescriptorsAreFew) {
  for (const char* limit : {"24", "40", "64"}) {
    EXPECT_EQ(Shell(dir_, fmt::format("ulimit -n {}; \"$0\" verify run --threads 4 --out few", limit)).status, 1);
    ExpectTheSameRows("few");
  }
}

// It has many more batches than are fetched ahead.
class ReadingALongRun : public Reading {
 protected:
  ReadingALongRun() : Reading("36") {}
};

TEST_F(ReadingALongRun, WhereReadsWaitWhateverIsCachedManyAreInFlight) {
  EXPECT_GT(VerifySlowly("read", 2000), 8);
  ExpectTheSameRows("slow");
}

TEST_F(ReadingALongRun, FromAColdCacheChangesNoDigit) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(dir_ / "run")) {
    if (!entry.is_regular_file()) continue;
    const Descriptor file(open(entry.path().c_str(), O_RDONLY));
    // Pages that are not saved yet would stay.
    ASSERT_EQ(sync_file_range(file.Get(), 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER), 0);
    ASSERT_EQ(posix_fadvise(file.Get(), 0, 0, POSIX_FADV_DONTNEED), 0);
  }
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_CHILDREN, &before);
  EXPECT_EQ(Shell(dir_, "\"$0\" verify run --threads 2 --out cold").status, 1);
  getrusage(RUSAGE_CHILDREN, &after);
  ExpectTheSameRows("cold");
  if (after.ru_inblock == before.ru_inblock) GTEST_SKIP() << "the temporary folder is on no disk";
}

TEST(ReadingDumps, OneOfAnotherSizeThanThoseBeforeIsReadWhole) {
  TestRun run;
  int32_t step = 0;
  for (const int64_t rows : {16, 16, 32, 16, 8}) {
    const Values golden = NormalValues(16 * rows, 1);
    Values device = golden;
    device.back() += 100;
    const auto tile = [&](const Values& values) { return MakeTensor(ElementType::kFloat16, {rows, 16}, values); };
    run.Task(1, {{3, {rows, 16}, {0, 0}, tile(device), tile(golden)}}, {}, {{"i", step++}});
  }
  const CsvTable results = run.Verify({"--threads", "1"}).Results();
  std::string found;
  for (const CsvRow& row : results.rows) found += row.at("total") + ':' + row.at("warn") + ' ';
  EXPECT_EQ(found, "256:1 256:1 512:1 256:1 128:1 ");
}

}  // namespace
}  // namespace dumpdiff::testing
