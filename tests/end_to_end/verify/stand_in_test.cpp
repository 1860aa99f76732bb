#include <gmock/gmock.h>

#include <filesystem>

#include "formats/io/directory.h"
#include "tests/support/program.h"
#include "tests/support/script_report.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;

constexpr const char* kDatedVerify = "run/verify_20260603_142936_654321";
constexpr const char* kRecordedDumps = "run/dump_tensor_48211/device_0/";

std::string RunStandIn(const TempDir& dir, const std::string& dumps, const std::string& verify) {
  const Invocation standin =
      Dumpdiff(dir, {"parse_dump_tensors", "--dump_tensor_path", dumps, "--verify_path", verify});
  EXPECT_EQ(standin.status, 0) << standin.err;
  return FindFiles(dir / verify, "verify_task_result_cmp~*.csv").at(0);
}

void ExpectAsRecorded(const std::string& fixture, const std::string& verify, const std::string& name_pattern) {
  const TempDir dir;
  dir.Unpack(fixture);
  const std::string report = RunStandIn(dir, kRecordedDumps, verify);
  EXPECT_THAT(BaseName(report), MatchesRegex(name_pattern));
  EXPECT_THAT(ReportDifferences(dir / "expected/report.csv", report), IsEmpty());
  EXPECT_THAT(FolderDifferences(dir / "expected/report.DETAIL", report.substr(0, report.size() - 4) + ".DETAIL"),
              IsEmpty());
  const Finished sums = RunProgram({"sha256sum", "--check", "--quiet", "expected/data.sha256"}, dir.Path());
  EXPECT_EQ(sums.status, 0) << sums.out;
  EXPECT_EQ(FindFiles(dir / kRecordedDumps, "*.data").size(), ReadCsv(report).rows.size());
}

TEST(StandIn, NetworkG2) {
  ExpectAsRecorded("pypto/network-g2.tar.gz", kDatedVerify, "verify_task_result_cmp~CodegenPreproc~[0-9]{10}.csv");
}

TEST(StandIn, TypesG2) {
  ExpectAsRecorded("pypto/types-g2.tar.gz", kDatedVerify, "verify_task_result_cmp~CodegenPreproc~[0-9]{10}.csv");
}

TEST(StandIn, NetworkG4) {
  ExpectAsRecorded("pypto/network-g4.tar.gz", "run/verify",
                   "verify_task_result_cmp~Pass_37_CodegenPreproc~[0-9]{16}.csv");
}

TEST(StandIn, FindsTheProfileWithoutATrailingSlash) {
  const TempDir dir;
  dir.Unpack("pypto/network-g2.tar.gz");
  const std::string report = RunStandIn(dir, "run/dump_tensor_48211/device_0", kDatedVerify);
  EXPECT_THAT(ReportDifferences(dir / "expected/report.csv", report), IsEmpty());
}

TEST(StandIn, ADamagedDumpIsOneErrorRow) {
  const TempDir dir;
  dir.Unpack("pypto/network-g4.tar.gz");
  std::filesystem::resize_file(FindFiles(dir / kRecordedDumps, "0_0_10000_*input0.tdump").at(0), 100);
  const CsvTable report = ReadCsv(RunStandIn(dir, kRecordedDumps, "run/verify"));
  const CsvTable recorded = ReadCsv(dir / "expected/report.csv");
  EXPECT_EQ(report.columns, recorded.columns);
  EXPECT_THAT(report.Only("AB>RESULT", "ERROR").at("AB>RESULT_REASON"), HasSubstr("truncated"));
  EXPECT_EQ(report.Where("AB>RESULT", "PASS").size() + 1, recorded.Where("AB>RESULT", "PASS").size());
}

TEST(StandIn, WithoutGoldensReportsToTheWorkingFolder) {
  const TempDir dir;
  dir.Unpack("pypto/network-g4.tar.gz");
  EXPECT_EQ(Dumpdiff(dir, {"parse_dump_tensors", "--dump_tensor_path", kRecordedDumps}).status, 0);
  const std::string report = FindFiles(dir.Path(), "verify_task_result_cmp~CodegenPreproc~*.csv").at(0);
  EXPECT_EQ(ParentPath(report), dir.Path());
  EXPECT_EQ(ReadCsv(report).Where("B>PHASE_NAME", "task_dump").size(), 176U);
  EXPECT_EQ(Dumpdiff(dir, {"parse_dump_tensors", "--dump_tensor_path", "absent"}).status, 2);
}

}  // namespace
}  // namespace dumpdiff::testing
